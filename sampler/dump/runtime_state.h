// What a snapshot holds of the process's runtime, besides frames: its release, names and tasks.
#pragma once

#include <pthread.h>

#include "sampler/dump/snapshot.h"

// For a process that goes on running while it is dumped.
struct live_threads {
	pthread_mutex_t *lock; // The snapshot changes only under it.
	// Capture the thread again if its ID is in the vector @tids, and take it out if that fails.
	void (*recapture)(void *context, pid_t **tids);
	void *context;
};

// Call it once the threads are captured. @live is NULL for a core, or if all threads are held.
void snapshot_read_runtime(struct snapshot *snapshot, struct space *space, int64_t deadline,
			   const struct live_threads *live);
