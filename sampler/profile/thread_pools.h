// The threads in the order in which they are listed: by process, and in pools.
#pragma once

#include "sampler/profile/query.h"

#define MIN_POOL_SIZE 4

// A pool, or else a single thread.
struct thread_pool {
	const struct profile_thread **members; // A vector, in order.
	const struct profile_thread *typical; // One that runs, or else one in a usual stack.
	int rank; // Of its first member.
	uint32_t oldest; // The lowest number among the members.
	uint32_t process_oldest;
	int process_rank;
};

// A vector, of the vector @candidates. The filter keeps a thread for its name or for its stack.
struct thread_pool *thread_pools_list(const struct profile_snapshot *snapshot,
				      const struct profile_thread *candidates,
				      struct matcher *matcher);
void thread_pools_free(struct thread_pool *pools);
