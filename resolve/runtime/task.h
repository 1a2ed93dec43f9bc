// A stack without a thread: a suspended coroutine, or a goroutine.
#pragma once

#include "resolve/unwind/trace.h"

#define TASK_GOROUTINE "goroutine"
#define TASK_CREATOR_LABEL "[created by]" // In the live view, it leads on from a stack's root.

// Its strings are static or of the catalog's epoch, and NULL if there is nothing to say.
struct runtime_task {
	uint64_t id;
	const char *kind; // Such as "asyncio".
	const char *name;
	const char *state; // Such as "waiting".
	const char *waits_on;
	int64_t waited; // It has waited for at least this long.
	int64_t waited_by_runtime; // The runtime's own estimate, which may be too high.
	pid_t tid; // Of the thread that is running it, or 0.
	bool is_system; // It works for the runtime, and is in none of the program's code.
	struct trace *trace; // One of its list's, and never NULL.
	struct trace *creator; // The same, or NULL. Its one frame is the place that made the task.
	uint64_t creator_id; // Of the task that was there, or 0.
	uint64_t *awaited_by; // A vector of the IDs of other tasks.
	uint64_t address, stack_end; // For settle_tasks() to know it again.
};

// Zero-initialise it.
struct task_list {
	struct runtime_task *tasks; // A vector, by ID.
	struct trace **traces; // A vector. Many tasks may share one.
	const char *problem; // Why some or all are missing, or NULL. Static or of the epoch.
	bool is_unreadable; // The problem is likely to last, as that of an unknown release does.
	bool out_of_time;
	size_t next; // If the request's limit was reached, the @first of the next part; else 0.
};

struct task_request {
	int64_t deadline;
	bool from_core; // The present time then says nothing about the process.
	size_t first, limit; // A runtime may list only a part. A limit of 0 asks for all.
};

// A thread's stack, for a task that it may be running.
struct thread_trace {
	pid_t tid;
	const struct trace *trace;
};

// An empty trace, which belongs to @list.
struct trace *task_list_add_trace(struct task_list *list);
void task_list_release(struct task_list *list);

bool task_is_goroutine(const struct runtime_task *task);

// Whether views leave it out, since it is the runtime's own and has no frame to show.
bool task_is_folded(const struct runtime_task *task);

// Its state and its wait, as its language puts them. The caller frees it.
char *task_describe_state(const struct runtime_task *task);

// Tasks that are in the same state, and have the same stack and the same creator.
struct task_group {
	const struct runtime_task **tasks; // A vector, by ID.
};

// A vector, with the largest group first, so that a leak is the first thing seen.
struct task_group *task_groups_list(const struct runtime_task *tasks);
void task_groups_free(struct task_group *groups);
