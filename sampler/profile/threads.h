// A profile's threads, in a vector that is sorted by their numbers, and their recent use of CPUs.
#pragma once

#include "sampler/profile/sums.h"

#define CPU_HISTORY_SECONDS 60
#define BEFORE_THREAD (-1)

struct profile_thread {
	struct thread_status status;
	double cpu_load, queued_load; // Its share of late on a CPU, and waiting for one.
	// Its percentage of a CPU in each second, newest first; or BEFORE_THREAD.
	int8_t cpu_history[CPU_HISTORY_SECONDS];
	size_t merged_processes; // If it stands for ended threads, and so has no IDs.
	struct time_sums in_batch; // The one that is being added.
	int64_t second_cpu, second_length; // So far in the newest second.
};

// NULL if there is none.
struct profile_thread *threads_find(struct profile_thread *threads, uint32_t number);
void threads_set_status(struct profile_thread **threads, const struct thread_status *status);

// After a batch that covers the time @from @to, both counted from the start of the recording.
void threads_update_loads(struct profile_thread *threads, int64_t from, int64_t to);

struct thread_merge {
	uint64_t from;
	uint32_t into;
};

/**
 * If over @limit have ended, drop the oldest until half as many are left. Returns whether it did.
 *
 * Unless @merges is NULL, those of one program and container become one thread, of which there are
 * at most @limit. That sorted vector then says which.
 */
bool threads_drop_ended(struct profile_thread *threads, size_t limit, struct thread_merge **merges);

// Move the strings of their waits and their command lines to @pool.
void threads_copy_strings(struct profile_thread *threads, struct strings *pool);
