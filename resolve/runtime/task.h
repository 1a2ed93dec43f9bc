// A stack without a thread: a suspended coroutine, or a goroutine.
#pragma once

#include "resolve/unwind/trace.h"

// Its strings are static or of the catalog's epoch, and NULL if there is nothing to say.
struct runtime_task {
	uint64_t id;
	const char *kind; // Such as "asyncio".
	const char *name;
	const char *state; // Such as "waiting".
	const char *waits_on;
	pid_t tid; // Of the thread that is running it, or 0.
	struct trace trace;
	uint64_t *awaited_by; // A vector of the IDs of other tasks.
};

void runtime_tasks_free(struct runtime_task *tasks);

// Tasks that are in the same state and have the same stack.
struct task_group {
	const struct runtime_task **tasks; // A vector, by ID.
};

// A vector, with the largest group first, so that a leak is the first thing seen.
struct task_group *task_groups_list(const struct runtime_task *tasks);
void task_groups_free(struct task_group *groups);
