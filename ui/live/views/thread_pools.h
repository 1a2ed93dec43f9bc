// The threads in the order in which they are listed: by process, and in pools.
#pragma once

#include "ui/live/query.h"

#define MIN_POOL_SIZE 4

// A pool, or else a single thread.
struct team {
	const struct moment_thread **members; // A vector, in order.
	const struct moment_thread *typical; // One that runs, or else one in a usual stack.
	int rank; // Of its first member.
	uint32_t eldest; // The lowest number among the members.
	uint32_t process_eldest;
};

// A vector. The filter keeps a thread for its name or for its current stack.
struct team *thread_pools_list(struct sieve *sieve);
void thread_pools_free(struct team *teams);
