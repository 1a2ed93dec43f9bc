// The part of a recording that keeps the threads' names and states up to date.
#pragma once

#include "sampler/record/recording.h"

// Read those that may have changed, and a few of the others in turn.
void statuses_update(struct recording *recording, int64_t now);

// Without perf, nothing tells of the exec or the call that gives a new thread its name. So at each
// tick this reads those of the new threads that the pattern leaves out.
void statuses_watch_names(struct recording *recording, int64_t now);
