/*
 * Under --all and --cgroup, finds the processes that have run where perf does not say so.
 *
 * The CPU clock of a process takes one cheap call and no descriptor, and while it stands still,
 * none of the threads has left its wait, started another or mapped anything.
 */
#pragma once

#include "sampler/record/recording.h"

void scanning_tick(struct recording *recording, int64_t interval);
