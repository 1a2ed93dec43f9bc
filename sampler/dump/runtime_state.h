// What a snapshot holds of the process's runtime, besides frames: its release, names and tasks.
#pragma once

#include <pthread.h>

#include "sampler/dump/snapshot.h"

// Call it once the threads are captured. @snapshot changes only under @lock, unless that is NULL.
void snapshot_read_runtime(struct snapshot *snapshot, struct space *space, int64_t deadline,
			   pthread_mutex_t *lock);
