#include "ui/report/dump/dump_waits.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/text.h"
#include "ui/report/wait_text.h"

#define MAX_PEERS_SHOWN 3

static char *label_of(const struct thread_snapshot *thread)
{
	return xasprintf("%d%s%s", thread->tid, thread_snapshot_name(thread)[0] ? " " : "",
			 thread_snapshot_name(thread));
}

// @next is the thread that follows it in its cycle.
static char *waited_for_text(const struct thread_snapshot *thread,
			     const struct thread_snapshot *next)
{
	const struct wait *wait = &thread->wait;
	SCOPED(free_pointer) char *object = wait_object_text(wait);
	if (!object || wait->kind == WAIT_REFUSED_MUTEX)
		return xstrdup(object ? object : "a lock");
	SCOPED(free_pointer) char *label = next == thread ? xstrdup("itself") : label_of(next);
	if (wait->kind == WAIT_JOIN)
		return xasprintf("%s to exit", label);
	if (wait->kind == WAIT_CHILD)
		return xasprintf("its child %s to exit", label);
	if (wait->kind == WAIT_PIPE)
		return xasprintf("%s to %s %s", label,
				 string_starts_with(wait->syscall ?: "", "read") ? "write to"
										 : "read from",
				 object);
	return xasprintf("%s, held by %s", object, label);
}

static void write_summary(FILE *stream, const struct thread_snapshot **members, size_t behind)
{
	size_t count = arrlenu(members);
	bool refused = false;
	vec_each(member, members)
		refused |= (*member)->wait.kind == WAIT_REFUSED_MUTEX;
	if (refused)
		fputs("a lock that would close a cycle, or whose owner has exited", stream);
	else if (count == 1)
		fputs("1 thread waits for itself", stream);
	else
		fprintf(stream, "%zu threads in a cycle", count);
	if (behind)
		fprintf(stream, ", %zu more behind %s", behind, count == 1 ? "it" : "them");
}

static void write_cycle(FILE *stream, const struct thread_snapshot **members)
{
	int width = 0;
	vec_each(member, members) {
		SCOPED(free_pointer) char *label = label_of(*member);
		width = MAX(width, text_length(label));
	}
	vec_each(member, members) {
		SCOPED(free_pointer) char *label = label_of(*member);
		const struct thread_snapshot *next =
			member == &arrlast(members) ? *members : member[1];
		SCOPED(free_pointer) char *waited_for = waited_for_text(*member, next);
		fputs("  ", stream);
		text_print_padded(stream, label, width);
		fputs((*member)->trace.holds_gil ? "  holds the GIL, and waits for "
						 : "  waits for ",
		      stream);
		text_print(stream, waited_for);
		fputc('\n', stream);
	}
}

// A vector, in the order of the dump.
static const struct snapshot **list_processes_of(struct dump dump, const struct deadlock *deadlock)
{
	const struct snapshot **processes = NULL;
	dump_each(snapshot, dump) {
		vec_each(other, snapshot->deadlocks) {
			if (other == deadlock || (arrlen(other->tids) && arrlen(deadlock->tids) &&
						  other->tids[0] == deadlock->tids[0]))
				arrput(processes, snapshot);
		}
	}
	return processes;
}

static void write_deadlock(FILE *stream, struct dump dump, const struct deadlock *deadlock,
			   const struct snapshot **processes)
{
	const struct thread_snapshot **members = NULL;
	vec_each(tid, deadlock->tids) {
		const struct thread_snapshot *thread = dump_find_thread(dump, *tid);
		if (thread)
			arrput(members, thread);
	}
	fputs("\nDEADLOCK: ", stream);
	write_summary(stream, members, deadlock->behind);
	if (dump.count > 1 || dump.survey) {
		fputs(arrlen(processes) > 1 ? ", across processes" : ", in process", stream);
		vec_each(process, processes) {
			fprintf(stream, "%s %d ", process == processes ? "" : ",", (*process)->pid);
			text_print(stream, (*process)->name.text);
		}
	}
	fputc('\n', stream);
	write_cycle(stream, members);
	arrfree(members);
}

static char *peers_text(const struct peer *peers)
{
	char *text = xstrdup(peers ? ", other end: " : "");
	char item[sizeof(struct task_name) + 32];
	for (size_t i = 0; i < MIN(arrlenu(peers), MAX_PEERS_SHOWN); i++) {
		snprintf(item, sizeof(item), "%s%d %s", i ? ", " : "", peers[i].pid,
			 peers[i].name.text);
		text = reconcat(text, text, item, NULL);
	}
	if (arrlenu(peers) <= MAX_PEERS_SHOWN)
		return text;
	snprintf(item, sizeof(item), " and %zu more", arrlenu(peers) - MAX_PEERS_SHOWN);
	return reconcat(text, text, item, NULL);
}

char *dump_wait_text(const struct thread_snapshot *thread)
{
	SCOPED(free_pointer) char *wait = wait_full_text(&thread->wait);
	SCOPED(free_pointer) char *peers = peers_text(thread->peers);
	return wait ? concat(wait, peers, NULL) : NULL;
}

void dump_write_wait(FILE *stream, const struct thread_snapshot *thread)
{
	if (thread->wait.syscall) {
		fputs(" in ", stream);
		text_print(stream, thread->wait.syscall);
	}
	SCOPED(free_pointer) char *wait = dump_wait_text(thread);
	fputs(wait ? ", " : "", stream);
	text_print(stream, wait ?: "");
}

// The threads of a group that wait for the same thing.
struct wait_group {
	char *object; // "" if it is not known.
	struct thread_group group;
	UT_hash_handle hh;
};

// A hash map, in the order of the lowest IDs.
static struct wait_group *list_wait_groups(const struct thread_group *group)
{
	struct wait_group *wait_groups = NULL;
	vec_each(thread, group->threads) {
		SCOPED(free_pointer) char *object = dump_wait_text(*thread);
		object = object ? object : xstrdup("");
		struct wait_group *waiters;
		HASH_FIND_STR(wait_groups, object, waiters);
		if (!waiters) {
			waiters = XCNEW(struct wait_group);
			waiters->object = TAKE(object);
			HASH_ADD_STR(wait_groups, object, waiters);
		}
		arrput(waiters->group.threads, *thread);
	}
	return wait_groups;
}

static void wait_group_destroy(struct wait_group *waiters)
{
	arrfree(waiters->group.threads);
	free(waiters->object);
	free(waiters);
}

static void write_object(FILE *stream, const char *separator, const struct wait_group *waiters)
{
	if (!waiters->object[0])
		return;
	fputs(separator, stream);
	text_print(stream, waiters->object);
}

void dump_write_common_wait(FILE *stream, const struct thread_group *group)
{
	struct wait_group *wait_groups = list_wait_groups(group);
	if (HASH_COUNT(wait_groups) == 1)
		write_object(stream, ", ", wait_groups);
	hash_release(wait_groups, wait_group_destroy);
}

static void write_party(FILE *stream, const struct wait_group *waiters, bool with_object)
{
	fputs(arrlen(waiters->group.threads) == 1 ? "  thread " : "  threads ", stream);
	thread_group_write_ids(stream, &waiters->group);
	if (with_object)
		write_object(stream, ": ", waiters);
	fputc('\n', stream);
}

void dump_write_members(FILE *stream, const struct thread_group *group)
{
	struct wait_group *wait_groups = list_wait_groups(group);
	hash_each(waiters, wait_groups)
		write_party(stream, waiters, HASH_COUNT(wait_groups) > 1);
	hash_release(wait_groups, wait_group_destroy);
}

// Of the threads whose wait is of @kind, or with WAIT_UNKNOWN of all that wait.
static struct wait_group *list_waiters(const struct snapshot *snapshot, enum wait_kind kind)
{
	struct thread_group group = { 0 };
	vec_each(thread, snapshot->threads) {
		if (thread->wait.kind && (!kind || thread->wait.kind == kind))
			arrput(group.threads, thread);
	}
	struct wait_group *wait_groups = list_wait_groups(&group);
	arrfree(group.threads);
	return wait_groups;
}

void dump_write_futexes(FILE *stream, const struct snapshot *snapshot)
{
	struct wait_group *wait_groups =
		snapshot->is_stuck ? NULL : list_waiters(snapshot, WAIT_FUTEX);
	const char *heading = "\nFutexes that several threads wait on; they record no owner\n";
	hash_each(waiters, wait_groups) {
		if (arrlen(waiters->group.threads) < 2)
			continue;
		fputs(heading, stream);
		heading = "";
		write_party(stream, waiters, true);
	}
	hash_release(wait_groups, wait_group_destroy);
}

static void write_stuck(FILE *stream, const struct snapshot *snapshot)
{
	fprintf(stream, "\nSTUCK for good: in process %d ", snapshot->pid);
	text_print(stream, snapshot->name.text);
	fputs(", no thread is left to wake another; only a signal can\n", stream);
	struct wait_group *wait_groups = list_waiters(snapshot, WAIT_UNKNOWN);
	hash_each(waiters, wait_groups)
		write_party(stream, waiters, true);
	hash_release(wait_groups, wait_group_destroy);
}

void dump_write_deadlocks(FILE *stream, struct dump dump)
{
	dump_each(snapshot, dump) {
		vec_each(deadlock, snapshot->deadlocks) {
			const struct snapshot **processes = list_processes_of(dump, deadlock);
			if (processes && processes[0] == snapshot)
				write_deadlock(stream, dump, deadlock, processes);
			arrfree(processes);
		}
		if (snapshot->is_stuck)
			write_stuck(stream, snapshot);
	}
}
