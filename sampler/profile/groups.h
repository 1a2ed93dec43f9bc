// The time of a tally by program or by container, with that of the processes that have ended.
#pragma once

#include "sampler/profile/query.h"

struct group {
	const struct thread_status *member; // Any one of its threads.
	struct time_sums sums;
	size_t processes, living;
	const struct place *hottest; // The function with the most CPU time of its own, or NULL.
	const struct stack *hottest_stack; // One that ends there.
};

struct tally;

// A vector, which the caller frees, with the most CPU time first.
struct group *groups_list(const struct tally *tally, enum process_grouping grouping);

// Of the program or the container of @thread.
const char *group_name(const struct thread_status *thread, enum process_grouping grouping);
