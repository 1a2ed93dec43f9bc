// Finds the threads of a dump that were runnable but had no CPU, and whether a quota is why.
#pragma once

#include "sampler/dump/dumped_thread.h"

// Call these before and after the threads are captured.
void gathering_begin_runnable(struct gathering *gathering);
void gathering_find_runnable(struct gathering *gathering);
