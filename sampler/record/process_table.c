#include "sampler/record/process_table.h"

#include <errno.h>

#include "resolve/base/scoped.h"
#include "sampler/target/command.h"
#include "sampler/target/container.h"

#define EAGER_READINGS 20 // A command line is empty until exec has got far enough.
#define TITLE_PACE ((struct pace){ .share = 1000, .min_gap = SECOND })

struct recorded_process *process_table_find(const struct process_table *table, pid_t pid)
{
	struct recorded_process *process;
	HASH_FIND_INT(table->all, &pid, process);
	return process;
}

static struct error *check_room(const struct process_table *table)
{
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
	if (!table->total++) {
		table->first = process;
		table->first_pid = process->pid;
	}
	return process;
}

static void end(struct process_table *table, struct recorded_process *process, int64_t time)
{
	for (struct recorded_thread *thread = table->threads->threads, *next; process->threads;
	     thread = next) {
		next = thread->hh.next;
		if (thread->process == process)
			thread_table_remove(table->threads, thread, time);
	}
	if (table->first == process) {
		table->first = NULL;
		table->first_name = process->name;
	}
}

struct error *process_table_attach(struct process_table *table, pid_t pid)
{
	struct process *target;
	struct error *error = check_room(table);
	if (error || (error = process_open(pid, table->catalog, table->unwinder, &target)))
		return error;
	if (process_table_find(table, target->proc.pid))
		process_destroy(target);
	else
		add(table, target)->container = container_read(pid);
	return NULL;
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
		hash_each(thread, table->threads->threads) {
			if (thread->process != process)
				continue;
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
	process->name = process->target->name;
	// A service is moved to its cgroup between fork and exec. It may have exited by now.
	struct task_name container = container_read(process->pid);
	if (container.text[0])
		process->container = container;
}

static void read_command(struct recorded_process *process)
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
	int64_t cpu_before = again ? clock_thread_cpu() : 0;
	hash_each(process, table->all) {
		if (process->threads && !process->held &&
		    (again || (!process->command && process->command_readings < EAGER_READINGS)))
			read_command(process);
	}
	if (again)
		pacer_charge(&table->titles, TITLE_PACE, clock_thread_cpu() - cpu_before);
}

static void recorded_process_destroy(struct recorded_process *process)
{
	close_process(process);
	free(process);
}

void process_table_drop_exited(struct process_table *table, int64_t drained_to)
{
	hash_each(process, table->all) {
		bool exited = process->threads
				      ? process->exited_by && process->exited_by <= drained_to
				      : process_has_exited(process->target);
		if (!exited)
			continue;
		end(table, process, drained_to);
		if (table->cursor == process)
			table->cursor = process->hh.next;
		HASH_DEL(table->all, process);
		recorded_process_destroy(process);
	}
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
