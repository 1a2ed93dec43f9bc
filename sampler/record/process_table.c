#include "sampler/record/process_table.h"

#include <errno.h>
#include <fcntl.h>
#include <utlist.h>

#include "resolve/base/scoped.h"
#include "sampler/target/command.h"
#include "sampler/target/container.h"

#define EAGER_READINGS 20 // A command line is empty until exec has got far enough.
#define REST_AFTER (30 * SECOND)
#define TITLE_PACE ((struct pace){ .share = 1000, .min_gap = SECOND })

struct recorded_process *process_table_find(const struct process_table *table, pid_t pid)
{
	struct recorded_process *process;
	HASH_FIND_INT(table->all, &pid, process);
	return process;
}

static struct error *check_room(const struct process_table *table)
{
	if (table->may_rest)
		return NULL;
	// Many short children can come and go between two ticks. Those that have ended do not
	// count.
	size_t count = HASH_COUNT(table->all);
	if (count >= table->limit) {
		hash_each(process, table->all)
			count -= !process->threads;
	}
	if (count < table->limit)
		return NULL;
	return error_new(EMFILE,
			 "only %zu processes are followed at a time (a sixteenth of ulimit -Hn, up "
			 "to 1024); name fewer with -p",
			 table->limit);
}

static void unlist(struct process_table *table, struct recorded_process *process)
{
	if (!table->may_rest || process->is_resting)
		return;
	DL_DELETE(table->awake, process);
	table->awake_count--;
}

static void rest(struct process_table *table, struct recorded_process *process)
{
	unlist(table, process);
	process->is_resting = true;
	thread_table_redirect(table->threads, process, AT_FDCWD);
	process_rest(process->target);
}

static void enlist(struct process_table *table, struct recorded_process *process)
{
	if (!table->may_rest)
		return;
	DL_APPEND(table->awake, process);
	table->awake_count++;
	process->used_at = clock_now();
}

// Callers may be using the last two: a parent and its child.
static void make_room(struct process_table *table)
{
	while (table->awake_count > MAX(table->limit, 2) && !arrlen(table->awake->stops.due))
		rest(table, table->awake);
}

// The list is whole at each reading of /proc, where the thread may be given up.
void process_table_wake(struct process_table *table, struct recorded_process *process)
{
	unlist(table, process);
	enlist(table, process);
	if (!process->is_resting)
		return;
	process->is_resting = false;
	process_wake(process->target);
	thread_table_redirect(table->threads, process, process->target->proc.tasks_fd);
	make_room(table);
}

void process_table_rest_idle(struct process_table *table, int64_t now)
{
	for (struct recorded_process *process = table->awake, *next;
	     process && now - process->used_at > REST_AFTER; process = next) {
		next = process->next;
		// A runtime is costly to find again, and its tasks are still to be listed.
		if (!space_runtime(process->target->space))
			rest(table, process);
	}
}

void process_table_let_go(struct process_table *table, struct recorded_process *process,
			  int64_t time)
{
	process->exited_by = process->exited_by ?: time;
	table->threads->any_ending = true;
}

static void close_process(struct recorded_process *process)
{
	process_destroy(process->target);
	arrfree(process->stops.due);
	free(process->command);
}

// An entry of the same ID is used again, since a caller further up may hold it.
static struct recorded_process *add(struct process_table *table, struct process *target)
{
	struct recorded_process *process = process_table_find(table, target->proc.pid);
	if (process) {
		unlist(table, process);
		close_process(process);
	} else {
		process = XCNEW(struct recorded_process);
		process->pid = target->proc.pid;
		HASH_ADD_INT(table->all, pid, process);
	}
	*process = (struct recorded_process){
		.pid = target->proc.pid,
		.target = target,
		.number = ++table->last_number,
		.name = target->name,
		.peek_refused = target->proc.mem_fd < 0 && !task_is_gone(target->proc.mem_refusal),
		.hh = process->hh,
	};
	enlist(table, process);
	table->threads->any_ending = table->any_unread = true;
	if (!table->total++) {
		table->first = process;
		table->first_pid = process->pid;
	}
	make_room(table);
	return process;
}

static void end(struct process_table *table, struct recorded_process *process, int64_t time)
{
	each_thread_of(thread, process)
		thread_table_remove(table->threads, thread, time);
	if (table->first == process) {
		table->first = NULL;
		table->first_name = process->name;
	}
}

struct error *process_table_attach(struct process_table *table, pid_t pid)
{
	struct process *target;
	int64_t cpu_time = table->may_rest ? tasks_cpu_time(pid) : 0;
	struct error *error = check_room(table);
	if (error || (error = process_open(pid, table->catalog, table->unwinder, &target)))
		return error;
	if (process_table_find(table, target->proc.pid)) {
		process_destroy(target);
		return NULL;
	}
	struct recorded_process *process = add(table, target);
	process->container = container_read(pid);
	process->scan.synced_cpu_time = cpu_time;
	return NULL;
}

struct recorded_process *process_table_add_bare(struct process_table *table, pid_t pid)
{
	return add(table, process_open_bare(pid, table->catalog, table->unwinder));
}

struct error *process_table_add_child(struct process_table *table,
				      const struct recorded_process *parent, pid_t pid,
				      int64_t time)
{
	struct recorded_process *earlier = process_table_find(table, pid);
	struct error *error = earlier ? NULL : check_room(table);
	if (error)
		return error;
	if (earlier)
		end(table, earlier, time);
	struct recorded_process *child = add(table, process_open_child(parent->target, pid));
	child->name = parent->name;
	child->container = parent->container;
	child->resync_due = parent->resync_due || parent->uncovered;
	return NULL;
}

void process_table_follow_exec(struct process_table *table, struct recorded_process *process,
			       int64_t time)
{
	if (process->execs == process->target->execs)
		return;
	process->execs = process->target->execs;
	if (!process->held) {
		process->number = ++table->last_number;
		each_thread_of(thread, process) {
			thread->status.process_name = process->name;
			thread->status.container = process->container;
			// An exec that is noticed late leaves threads of both programs.
			struct schedstat stat;
			if (thread->task.tid == process->pid ||
			    task_read_schedstat(&thread->task, &stat))
				thread_table_renumber(table->threads, thread, time);
		}
	}
	process->held = false;
	free(TAKE(process->command));
	process->command_readings = 0;
	table->any_unread = true;
	process->name = process->target->name;
	// A service is moved to its cgroup between fork and exec. It may have exited by now.
	struct task_name container = container_read(process->pid);
	if (container.text[0])
		process->container = container;
}

void process_table_read_command(struct recorded_process *process)
{
	const struct proc_handle *proc = &process->target->proc;
	process->command_readings++;
	char **command = command_read(proc);
	// Under another name, it has called exec since the records that we have read.
	struct task_stat stat;
	if (command && task_read_stat_at(proc->tasks_fd, proc->pid, &stat) &&
	    strcmp(stat.name.text, process->name.text) == 0) {
		free(process->command);
		process->command = command_join(command);
	}
	command_free(command);
}

void process_table_read_commands(struct process_table *table, int64_t now)
{
	bool again = pacer_is_due(&table->titles, now);
	if (!again && !table->any_unread)
		return;
	int64_t cpu_before = again ? clock_thread_cpu() : 0;
	table->any_unread = false;
	hash_each(process, table->all) {
		if (process->target->is_kernel)
			continue;
		bool is_unread = !process->command && process->command_readings < EAGER_READINGS;
		table->any_unread |= is_unread;
		if (!process->threads || process->held)
			continue;
		if (is_unread)
			process_table_wake(table, process);
		if ((again || is_unread) && !process->is_resting)
			process_table_read_command(process);
	}
	if (again)
		pacer_charge(&table->titles, TITLE_PACE, clock_thread_cpu() - cpu_before);
}

static void recorded_process_destroy(struct recorded_process *process)
{
	close_process(process);
	free(process);
}

struct process *process_table_take_out(struct process_table *table,
				       struct recorded_process *process, int64_t time)
{
	end(table, process, time);
	unlist(table, process);
	if (table->cursor == process)
		table->cursor = process->hh.next;
	HASH_DEL(table->all, process);
	struct process *target = TAKE(process->target);
	recorded_process_destroy(process);
	return target;
}

void process_table_drop_exited(struct process_table *table, int64_t drained_to)
{
	if (!table->threads->any_ending)
		return;
	bool any_left = false;
	hash_each(process, table->all) {
		if (process->threads && !process->exited_by)
			continue;
		if (!process->threads)
			process_table_wake(table, process);
		bool exited = (process->exited_by && process->exited_by <= drained_to) ||
			      (!process->threads && process_has_exited(process->target));
		any_left |= !exited;
		if (exited)
			process_destroy(process_table_take_out(table, process, drained_to));
	}
	table->threads->any_ending = any_left;
}

struct recorded_process *process_table_next_in_turn(struct process_table *table)
{
	struct recorded_process *process = table->cursor ? table->cursor : table->all;
	table->cursor = process ? process->hh.next : NULL;
	return process;
}

void process_table_release(struct process_table *table)
{
	hash_release(table->all, recorded_process_destroy);
}
