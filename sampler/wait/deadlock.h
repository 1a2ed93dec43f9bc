// Finds cycles among threads that wait for each other.
#pragma once

#include <sys/types.h>

#include "sampler/wait/wait_data.h"

// A blocked thread.
struct waiter {
	pid_t tid;
	const struct wait *wait;
	void *thread; // For the caller.
	pid_t blocker; // If it is not 0, the thread that it waits for, whatever @wait says.
};

struct deadlock {
	pid_t *tids; // A vector: each waits for the next, and the last for the first, the lowest.
	size_t behind; // How many other threads wait for these, at first hand or not.
};

// How to look at a waiter's thread again.
struct waiter_probe {
	// Whether it is blocked where it was seen. If so, it has been given a CPU @slices times.
	bool (*is_in_place)(void *context, void *thread, uint64_t *slices);
	// Read the lock's owner again. Returns whether that is the same.
	bool (*has_same_owner)(void *context, void *thread);
	void *context;
	int64_t pause; // For which no thread of a cycle may run.
};

/**
 * A vector of the deadlocks among the vector @waiters. With a @probe, only those that it proves.
 * Without, the caller vouches that all the waits held at one moment, as in a core.
 */
struct deadlock *deadlocks_find(const struct waiter *waiters, const struct waiter_probe *probe);

// The same proof for waiters that need not form a cycle. Those that fail it leave the vector.
void waiters_prove(struct waiter *waiters, const struct waiter_probe *probe);

void deadlocks_free(struct deadlock *deadlocks);
