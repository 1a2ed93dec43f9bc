#include "sampler/record/members.h"

#include <errno.h>

#include "resolve/base/clock.h"

struct member *members_find(const struct recording *recording, pid_t pid)
{
	struct member *member;
	HASH_FIND_INT(recording->members, &pid, member);
	return member;
}

static struct error *check_room(const struct recording *recording)
{
	if (HASH_COUNT(recording->members) < recording->member_limit)
		return NULL;
	return error_new(EMFILE,
			 "only %zu processes are followed at a time (a sixteenth of ulimit -Hn, up "
			 "to 1024); name fewer with -p",
			 recording->member_limit);
}

static struct member *add(struct recording *recording, struct process *process)
{
	struct member *member = XCNEW(struct member);
	member->pid = process->proc.pid;
	member->process = process;
	member->peek_refused = process->proc.mem_fd < 0 && !task_is_gone(process->proc.mem_refusal);
	HASH_ADD_INT(recording->members, pid, member);
	recording->stats.processes++;
	return member;
}

struct error *members_attach(struct recording *recording, pid_t pid)
{
	struct process *process;
	struct error *error = check_room(recording);
	if (!error &&
	    !(error = process_open(pid, recording->stacks.catalog, recording->unwinder, &process)))
		add(recording, process);
	return error;
}

struct member *members_add_child(struct recording *recording, const struct member *parent,
				 pid_t pid)
{
	struct error *error = check_room(recording);
	if (error) {
		recording_warn(recording, error);
		return NULL;
	}
	struct member *child = add(recording, process_open_child(parent->process, pid));
	child->resync_due = parent->resync_due || parent->uncovered;
	return child;
}

static void member_destroy(struct member *member)
{
	process_destroy(member->process);
	arrfree(member->stops);
	free(member);
}

static void drop(struct recording *recording, struct member *member, int64_t time)
{
	for (struct recorded_thread *thread = recording->table.threads, *next; member->threads;
	     thread = next) {
		next = thread->hh.next;
		if (thread->member == member)
			thread_table_remove(&recording->table, thread, time);
	}
	if (recording->next_to_list == member)
		recording->next_to_list = member->hh.next;
	if (member->pid == recording->first_pid)
		recording->stats.name = member->process->name;
	HASH_DEL(recording->members, member);
	member_destroy(member);
}

void members_drop_exited(struct recording *recording, int64_t drained_to)
{
	hash_each(member, recording->members) {
		if (member->threads ? member->exited_by && member->exited_by <= drained_to
				    : process_has_exited(member->process))
			drop(recording, member, drained_to);
	}
}

void members_release(struct recording *recording)
{
	hash_release(recording->members, member_destroy);
}
