// How far a recording has got. It shows only if standard error is a terminal that we are in
// the foreground of.
#pragma once

#include "sampler/record/batch.h"

// Set the first two members, and zero the rest.
struct progress_line {
	int64_t duration; // NEVER if there is no limit.
	bool shares_terminal; // With a launched program, whose output must not be erased.
	bool drawn;
	int64_t next_line_at;
};

// It rewrites one line; on a shared or dumb terminal it adds a line, ever more rarely.
void progress_show(struct progress_line *progress, const struct recording_stats *stats);
void progress_clear(struct progress_line *progress);
