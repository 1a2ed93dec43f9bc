// The part of a recording that finds, in /proc, the threads and processes that perf has not
// announced.
#pragma once

#include "sampler/record/recording.h"

// Bring the thread table in line with the threads of @process, if it looks out of date.
void discovery_update(struct recording *recording, struct recorded_process *process, int64_t now);

// The same for a few processes in turn; and under --children, look for new ones.
void discovery_tick(struct recording *recording, int64_t now);
