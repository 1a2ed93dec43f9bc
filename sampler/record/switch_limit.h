/*
 * Switch records slow a process that switches very often. While one does, the main timers go
 * without them, and the threads of the other processes get events of their own for that.
 */
#pragma once

#include "sampler/record/recording.h"

// After each batch: whether the main timers should report switches from now on.
bool switch_limit_review(struct recording *recording, int64_t interval);
