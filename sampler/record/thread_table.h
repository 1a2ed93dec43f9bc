// The threads of a recording, and what is kept for each.
#pragma once

#include "resolve/base/containers.h"
#include "sampler/capture/stack_copy.h"
#include "sampler/record/ledger.h"
#include "sampler/record/perf_state.h"
#include "sampler/record/recorded_process.h"
#include "sampler/record/stall_watch.h"

struct recorded_thread {
	struct task task;
	struct recorded_process *process;
	struct task_name runtime_name; // In batches it replaces the name that the kernel has.
	uint32_t runtime_name_of; // The number of the process then, so that an exec ends it.
	struct thread_status status;
	bool selected; // By --thread. The ledger is open only if so.
	struct ledger ledger;
	struct copy_plan plan;
	unsigned kept_fds;
	bool active; // It is in the table's vector of active threads.
	int64_t active_at; // When it was last known to have run.
	bool needs_stat; // Its name or its state may have changed.

	// Each of these belongs to one part of the recorder.
	struct thread_perf perf;
	struct thread_stops stops;
	struct {
		bool seen_running;
		bool peek_again; // Its wait has only a label, or a stack that a stop may finish.
	} polling;
	struct {
		uint64_t round; // The last listing of /proc that it was found in.
		bool missed; // By the latest one.
		int64_t found_at; // When a listing first had it; 0 if perf told of it.
	} listing;
	struct {
		struct wait latest;
		struct wait_progress progress; // Of that wait, if stalls are sought.
		const struct stack *top; // What goes on top of that wait's stack, or NULL.
	} wait;
	struct {
		struct stall_watch watch; // Open with the ledger, if stalls are sought.
		bool needs_attention; // It is in the recording's vector of those.
	} stalls;
	struct {
		int64_t system_time;
		bool name_differs; // From the one that perf's records gave.
	} last_stat;
	struct recorded_thread *prev, *next; // In its process.
	UT_hash_handle hh;
};

// The body may remove the current thread.
#define each_thread_of(thread, process)                                                            \
	for (struct recorded_thread *thread = (process)->members, *thread##_next;                  \
	     thread && (thread##_next = thread->next, true); thread = thread##_next)

struct thread_table {
	struct accounting *accounting;
	struct stall_watching *watching;
	const char *pattern;
	size_t spare_fds;
	uint32_t last_number;
	struct recorded_thread *threads; // A hash map by ID, oldest first.
	struct recorded_thread **active; // A vector of those to look at in each tick.
	size_t unvisited; // Of those, by a tick that ran out of time. The next one goes on there.
	struct recorded_thread *idle_cursor;
	struct thread_status *ended; // A vector, until it is published.
	struct strings ended_commands;
	size_t uncovered;
	int64_t begun_at; // 0 while the recording is being set up.
	bool any_selected;
	bool any_ending; // Some process may have no threads, or have exited.
	bool kernel_hidden; // From perf's samples.
};

struct recorded_thread *thread_table_find(const struct thread_table *table, pid_t tid);

// The new thread's ledger is not open until thread_table_rename() finds it selected.
struct recorded_thread *thread_table_add(struct thread_table *table,
					 struct recorded_process *process, pid_t tid);
void thread_table_remove(struct thread_table *table, struct recorded_thread *thread, int64_t time);
void thread_table_release(struct thread_table *table);

// Selects or deselects the thread by its new name. @polled says how a new ledger is to be fed.
void thread_table_rename(struct thread_table *table, struct recorded_thread *thread,
			 struct task_name name, int64_t time, bool polled);

// Settle the thread's ledger and start a new one.
void thread_table_reopen(struct thread_table *table, struct recorded_thread *thread, int64_t time,
			 bool polled);

// Its process has called exec. The thread is reported as ended, and goes on under a new number.
void thread_table_renumber(struct thread_table *table, struct recorded_thread *thread,
			   int64_t time);

// Its status, for a batch.
struct thread_status thread_table_status(const struct recorded_thread *thread);

// Start every ledger anew, at the start of the recording.
void thread_table_begin(struct thread_table *table, int64_t time);

// Close every ledger, at the end of the recording.
void thread_table_settle(struct thread_table *table, int64_t time);

// Keep the thread's files open, if there are descriptors to spare.
void thread_table_keep_open(struct thread_table *table, struct recorded_thread *thread);

// The same for its stat file, which few threads need often, once the others are open.
void thread_table_keep_stat_open(struct thread_table *table, struct recorded_thread *thread);

// The threads of @process give up their descriptors, and are read through @tasks_fd from now on.
void thread_table_redirect(struct thread_table *table, struct recorded_process *process,
			   int tasks_fd);

// Have the next tick look at the thread.
void thread_table_queue_visit(struct thread_table *table, struct recorded_thread *thread);

// The thread has run.
void thread_table_activate(struct thread_table *table, struct recorded_thread *thread,
			   int64_t time);

// With a @time of 0, perf no longer follows it.
void thread_table_set_covered(struct thread_table *table, struct recorded_thread *thread,
			      int64_t time);

// Each thread in turn, or NULL if there is none.
struct recorded_thread *thread_table_next_in_turn(struct thread_table *table);
