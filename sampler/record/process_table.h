// The processes of a recording.
#pragma once

#include "sampler/record/thread_table.h"

struct process_table {
	struct catalog *catalog;
	struct unwinder *unwinder;
	struct thread_table *threads;
	size_t limit; // On the processes; or if they may rest, on those that are awake.
	bool may_rest;
	struct recorded_process *awake; // A list, with the one that was used last at its end.
	size_t awake_count;
	bool any_unread; // Some command line may be.
	struct recorded_process *all; // A hash map by ID, oldest first.
	struct recorded_process *cursor;
	size_t total; // Those that have ended count too.
	uint32_t last_number;
	pid_t first_pid;
	struct recorded_process *first; // NULL once it has ended.
	struct task_name first_name; // From then on.
	struct pacer titles;
};

struct recorded_process *process_table_find(const struct process_table *table, pid_t pid);

// The new process has no thread on the thread table yet. At the limit, the error is EMFILE.
struct error *process_table_attach(struct process_table *table, pid_t pid);

// The same for a child that perf has reported. It replaces any earlier process of that ID.
struct error *process_table_add_child(struct process_table *table,
				      const struct recorded_process *parent, pid_t pid,
				      int64_t time);

// The same as process_open_bare(). The ID must be new to the table.
struct recorded_process *process_table_add_bare(struct process_table *table, pid_t pid);

// Make sure that its descriptors are open. Another process may have to rest for that.
void process_table_wake(struct process_table *table, struct recorded_process *process);

// Have those rest that have not been used for long.
void process_table_rest_idle(struct process_table *table, int64_t now);

// Drop it, once perf's records have been read up to @time.
void process_table_let_go(struct process_table *table, struct recorded_process *process,
			  int64_t time);

// Drop it now, but for its target, which the caller destroys.
struct process *process_table_take_out(struct process_table *table,
				       struct recorded_process *process, int64_t time);

// If the process has been seen to exec, its time from @time on belongs to a new number.
void process_table_follow_exec(struct process_table *table, struct recorded_process *process,
			       int64_t time);

void process_table_read_command(struct recorded_process *process);

// Of new programs at once, and of all now and then, since a program may change its title.
void process_table_read_commands(struct process_table *table, int64_t now);

// Let go of those that have exited. perf's records have been read up to @drained_to.
void process_table_drop_exited(struct process_table *table, int64_t drained_to);

// Each process in turn, or NULL if there is none.
struct recorded_process *process_table_next_in_turn(struct process_table *table);

// After the thread table's release.
void process_table_release(struct process_table *table);
