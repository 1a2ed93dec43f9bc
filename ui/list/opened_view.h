/*
 * The live view of a listed process. It runs in another process of livestack's, so whatever it
 * holds or is stuck in ends with it.
 */
#pragma once

#include "sampler/list/listing.h"

// That process's exit status, if the user went back to the list.
#define STATUS_WENT_BACK 3

struct view_ending {
	bool quits; // The user or a signal has asked for that.
	bool was_killed; // It may have left the terminal in any state.
	char *messages; // What the view printed, which the caller frees.
};

// In the list's process, once it has left the screen. Passes on the signals of @signal_fd.
struct view_ending opened_view_run(const struct listed_process *process, int signal_fd);

// In any process: whether the list started it. Call it before any thread is started.
bool opened_view_begin(void);

// In the view's process: an error if the process that was listed as @id has gone.
struct error *opened_view_check(const char *id);
