// The part of a recording that the clock drives: which threads to poll, and to peek at.
#pragma once

#include "sampler/record/recording.h"

// Look at the threads that have run of late, and at as many idle ones as @interval pays for.
void polling_tick(struct recording *recording, int64_t interval);
