// The time of a tally by program or by container, with that of the processes that have ended.
#pragma once

#include "sampler/profile/query.h"

struct thread_time {
	const struct thread_status *status; // NULL if the thread is outside the query's scope.
	struct time_sums sums;
};

struct group {
	const struct thread_status *member; // Any one of its threads.
	struct time_sums sums;
	size_t processes, living;
	const struct place *hottest; // The function with the most CPU time of its own, or NULL.
	const struct stack *hottest_stack; // One that ends there.
};

struct group_input {
	const struct profile_snapshot *snapshot;
	const struct thread_time *threads; // A vector, in the order of the snapshot's.
	const struct charge *charges; // A vector, of those threads.
	bool internals;
};

// A vector, which the caller frees, with the most CPU time first.
struct group *groups_list(const struct group_input *input, enum process_grouping grouping);

// Of the program or the container of @thread.
const char *group_name(const struct thread_status *thread, enum process_grouping grouping);
