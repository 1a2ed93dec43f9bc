// All that the live view is given. It does not know where its batches come from.
#pragma once

#include "resolve/image/debuginfod.h"
#include "sampler/profile/profile.h"
#include "ui/cli/options.h"
#include "ui/live/transcript.h"

struct live_input {
	const struct options *options;
	struct profile *profile; // It takes the batches.
	struct batch_source source;
	struct debuginfod *server; // The namer's, or NULL.
	struct transcript *transcript;
	int signal_fd;
	int64_t deadline; // Unless it is NEVER, the view ends then, or with the last batch.
	bool *went_back; // If it is not NULL, Esc ends the view in the end, and sets this.

	// Stop livestack, for Ctrl-Z. It is passed the source's context.
	void (*suspend)(void *context);
	// Dump the vector @pids, on any thread. NULL if the batches are not of running processes.
	struct error *(*dump)(const struct options *options, const pid_t *pids, const char *path);
};
