// Captures a blocked thread without stopping it: sp and pc from /proc, then a copy of the stack.
#pragma once

#include "sampler/capture/stack_copy.h"

enum peek_result {
	PEEK_CAPTURED,
	PEEK_RUNNING,
	PEEK_TORN, // It was in the call, but ran before the copy was finished.
	PEEK_GONE,
	PEEK_REFUSED, // errno says why.
};

// Zero-initialise it. Using it again reuses its memory.
struct peek {
	struct process *process;
	const struct task *task;
	uint64_t slices; // The thread has not run for as long as it has this many.
	struct task_syscall call;
	struct capture capture;
	uint8_t *buffer, *later_buffer; // Vectors.
};

// @before was read just now. That order matters: with the count read after the call, some tear.
enum peek_result peek_take(struct peek *peek, struct process *process, const struct task *task,
			   const struct schedstat *before, const struct copy_plan *plan);

// The same in two parts, with any time between them. The first touches nothing but @task's files.
struct peek_start {
	int64_t time;
	uint64_t slices;
	struct task_syscall call;
};

bool peek_begin(const struct task *task, const struct schedstat *before, struct peek_start *ret);
enum peek_result peek_finish(struct peek *peek, struct process *process, const struct task *task,
			     const struct peek_start *start, const struct copy_plan *plan);

// Unwind a captured peek, reading more of the stack as needed. False if the thread ran meanwhile.
bool peek_unwind(struct peek *peek, struct copy_plan *plan, struct trace *ret);

// Whether the thread has not run since it was peeked at.
bool peek_is_current(const struct peek *peek);

void peek_release(struct peek *peek);
