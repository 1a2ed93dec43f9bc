// The part of a recording that the clock drives: peeking at blocked threads.
#pragma once

#include "sampler/record/recording.h"

// Look at the threads that have run of late, and at as many idle ones as @interval pays for.
void polling_tick(struct recording *recording, int64_t interval);

// Whether peeks have lately found some thread now in one wait, and now in another.
bool polling_sees_varied_waits(const struct recording *recording, int64_t now);
