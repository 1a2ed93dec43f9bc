// The rows of the Threads view: processes, pools, threads and groups of tasks, in order.
#pragma once

#include "ui/live/model.h"

struct thread_row {
	enum scope_kind kind;
	const struct thread_pool *pools; // Its own, or the first of a process.
	int pool_count;
	const struct profile_thread *thread; // Itself, or the one that stands for the others.
	int indent;
	const struct task_summary *tasks; // If so, the row is theirs, and not the thread's.
	bool is_whole_process; // Among several, the one row of a process with one thread.
};

// A vector, which the caller frees. It has the members of a pool only if that is open.
struct thread_row *thread_rows_list(const struct model *model);

// A key identifies a row from one refresh to the next. A pool keeps its key when its members
// change.
uint64_t thread_row_key(const struct thread_row *row);
uint64_t thread_row_scope_key(enum scope_kind kind, const struct thread_status *status);
uint64_t thread_row_pool_key(const struct thread_pool *pool);
