#include "sampler/record/process_table.h"

#include <errno.h>

#include "resolve/base/clock.h"

struct recorded_process *process_table_find(const struct recording *recording, pid_t pid)
{
	struct recorded_process *process;
	HASH_FIND_INT(recording->processes, &pid, process);
	return process;
}

static struct error *check_room(const struct recording *recording)
{
	if (HASH_COUNT(recording->processes) < recording->process_limit)
		return NULL;
	return error_new(EMFILE,
			 "only %zu processes are followed at a time (a sixteenth of ulimit -Hn, up "
			 "to 1024); name fewer with -p",
			 recording->process_limit);
}

static struct recorded_process *add(struct recording *recording, struct process *target)
{
	struct recorded_process *process = XCNEW(struct recorded_process);
	process->pid = target->proc.pid;
	process->target = target;
	process->peek_refused = target->proc.mem_fd < 0 && !task_is_gone(target->proc.mem_refusal);
	HASH_ADD_INT(recording->processes, pid, process);
	recording->stats.processes++;
	return process;
}

struct error *process_table_attach(struct recording *recording, pid_t pid)
{
	struct process *target;
	struct error *error = check_room(recording);
	if (!error &&
	    !(error = process_open(pid, recording->stacks.catalog, recording->unwinder, &target)))
		add(recording, target);
	return error;
}

struct recorded_process *process_table_add_child(struct recording *recording,
						 const struct recorded_process *parent, pid_t pid)
{
	struct error *error = check_room(recording);
	if (error) {
		recording_warn(recording, error);
		return NULL;
	}
	struct recorded_process *child = add(recording, process_open_child(parent->target, pid));
	child->resync_due = parent->resync_due || parent->uncovered;
	return child;
}

static void recorded_process_destroy(struct recorded_process *process)
{
	process_destroy(process->target);
	arrfree(process->stops.due);
	free(process);
}

static void drop(struct recording *recording, struct recorded_process *process, int64_t time)
{
	for (struct recorded_thread *thread = recording->table.threads, *next; process->threads;
	     thread = next) {
		next = thread->hh.next;
		if (thread->process == process)
			thread_table_remove(&recording->table, thread, time);
	}
	if (recording->next_to_list == process)
		recording->next_to_list = process->hh.next;
	if (process->pid == recording->first_pid)
		recording->stats.name = process->target->name;
	HASH_DEL(recording->processes, process);
	recorded_process_destroy(process);
}

void process_table_drop_exited(struct recording *recording, int64_t drained_to)
{
	hash_each(process, recording->processes) {
		if (process->threads ? process->exited_by && process->exited_by <= drained_to
				     : process_has_exited(process->target))
			drop(recording, process, drained_to);
	}
}

void process_table_release(struct recording *recording)
{
	hash_release(recording->processes, recorded_process_destroy);
}
