// A recording in progress: its target, its recorder, and the profile so far.
#pragma once

#include "sampler/profile/profile.h"
#include "sampler/record/recorder.h"
#include "ui/cli/resolver.h"
#include "ui/commands/program.h"

#define SESSION_NAMES_MISSING                                                                      \
	"some names are missing, since reading debug files was cut short; raise --timeout"

struct session {
	const struct options *options;
	struct resolver resolver;
	int signal_fd;
	struct program program;
	const struct sampler_settings *sampling;
	struct recorder *recorder;
	int64_t deadline; // For its last batch; NEVER without -d.
	bool stuck; // The recorder's thread cannot be ended.
	struct profile profile;
	struct batch_source source; // For the profile.
	struct stall_printer *stalls; // NULL without --stalls.
	struct caught_signal ended_by;
};

/**
 * Attach or launch, and start recording. With an @output_fd other than -1, a launched program
 * writes there. Returns 0, or else the exit status after a message. Close the session either way.
 */
int session_open(struct session *session, const struct options *options,
		 const struct sampler_settings *sampling, const struct inheritance *inheritance,
		 int output_fd);

// Whether the last batch has been collected, or is overdue.
bool session_has_ended(const struct session *session);

// How long to wait for names before a file is written.
int64_t session_patience(const struct session *session);

// Stop ourselves, as Ctrl-Z asks, at a moment when no thread of the target is held.
// @context is the session.
void session_suspend(void *context);

// End the recording, and collect the rest.
void session_stop(struct session *session);

// After a signal, wait for a launched program, as a shell does. After -d or q, end it.
void session_finish_program(struct session *session);

void session_close(struct session *session, int status);
