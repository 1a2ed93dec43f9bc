// The part of a dump that uses perf.
#pragma once

#include "sampler/dump/dumped_thread.h"

#define SHOTS_AT_ONCE 32

// Take one perf sample of each thread that is due for it.
void gathering_take_shots(struct gathering *gathering);
