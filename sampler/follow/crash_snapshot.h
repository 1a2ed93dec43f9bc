// A snapshot of a process that is about to die, so that all of its threads may be stopped.
#pragma once

#include "sampler/follow/attachment.h"

// @crashed has stopped already. False if the process cannot be read, or that thread has gone.
bool crash_snapshot_take(struct attachment *attachment, struct followed_process *followed,
			 pid_t crashed, struct snapshot *ret);

// Drop the threads that --thread does not ask for, but never a crashed one.
void crash_snapshot_keep_matching(struct snapshot *snapshot, const char *pattern);
