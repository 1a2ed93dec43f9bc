// Threads that are in the same state and have the same stack.
#pragma once

#include <stdio.h>

#include "ui/report/dump/dump.h"

struct thread_group {
	const struct thread_snapshot **threads; // A vector, by process and by ID.
	const struct snapshot **processes; // A vector of those that they belong to.
	// A thread with either of these is a group of its own.
	bool deadlocked;
	size_t waiters; // For the locks that it holds.
};

// A vector: crashed, deadlocked, lock-holding and running threads first, and crowds last.
// They are in the order of their processes, and those that span several come after all others.
struct thread_group *thread_groups_list(struct dump dump);
void thread_groups_free(struct thread_group *groups);

// Such as " worker-{1,2,3,...}"; nothing unless all have names.
void thread_group_write_names(FILE *stream, const struct thread_group *group);

// Such as "9914-9917, 9919".
void thread_group_write_ids(FILE *stream, const struct thread_group *group);
