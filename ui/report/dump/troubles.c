#include "ui/report/dump/troubles.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/dump/dump_waits.h"
#include "ui/report/text.h"

#define MAX_WAITERS_SHOWN 8 // Of one blocker.

struct placed_thread {
	const struct snapshot *process;
	const struct thread_snapshot *thread;
};

struct blocker {
	pid_t tid; // 0 if it is not known.
	struct placed_thread place; // All NULL if it is not in the dump.
	struct placed_thread *waiters; // A vector.
	UT_hash_handle hh;
};

static bool is_in_cycle(const struct snapshot *snapshot, pid_t tid)
{
	vec_each(deadlock, snapshot->deadlocks) {
		vec_each(member, deadlock->tids) {
			if (*member == tid)
				return true;
		}
	}
	return false;
}

// Whether it waits for a lock, or for a reader to make room. To wait for a child, for a thread's
// end or for input is to be idle.
static bool is_blocked(struct placed_thread waiter, pid_t *blocker)
{
	const struct wait *wait = &waiter.thread->wait;
	*blocker = wait->owner;
	if (wait->owner_state)
		return wait->kind != WAIT_JOIN && wait->kind != WAIT_CHILD;
	vec_each(peer, waiter.thread->peers) {
		*blocker = peer->pid;
		if (peer->pid != waiter.process->pid)
			return string_has_word("write writev sendto sendmsg", wait->syscall ?: "");
	}
	return false;
}

// Those that block others without waiting for anyone come first.
static int compare_blockers(const struct blocker *a, const struct blocker *b)
{
	pid_t unused;
	int order = COMPARE(a->place.thread && is_blocked(a->place, &unused),
			    b->place.thread && is_blocked(b->place, &unused));
	return order ?: COMPARE(arrlenu(b->waiters), arrlenu(a->waiters));
}

static void add_waiter(struct blocker **blockers, pid_t tid, struct placed_thread waiter)
{
	struct blocker *blocker;
	HASH_FIND_INT(*blockers, &tid, blocker);
	if (!blocker) {
		blocker = XCNEW(struct blocker);
		blocker->tid = tid;
		HASH_ADD_INT(*blockers, tid, blocker);
	}
	arrput(blocker->waiters, waiter);
}

// A hash map.
static struct blocker *find_blockers(struct dump dump)
{
	struct blocker *blockers = NULL;
	dump_each(snapshot, dump) {
		vec_each(thread, snapshot->threads) {
			struct placed_thread waiter = { snapshot, thread };
			pid_t tid;
			if (is_blocked(waiter, &tid) && !is_in_cycle(snapshot, thread->tid))
				add_waiter(&blockers, tid, waiter);
		}
	}
	dump_each(snapshot, dump) {
		vec_each(thread, snapshot->threads) {
			struct blocker *blocker;
			HASH_FIND_INT(blockers, &thread->tid, blocker);
			if (blocker)
				blocker->place = (struct placed_thread){ snapshot, thread };
		}
	}
	HASH_SORT(blockers, compare_blockers);
	return blockers;
}

static void blocker_destroy(struct blocker *blocker)
{
	arrfree(blocker->waiters);
	free(blocker);
}

bool *troubles_find_notable(struct dump dump)
{
	bool *is_notable = XCNEWVEC(bool, dump.count);
	dump_each(snapshot, dump) {
		bool *notable = &is_notable[snapshot - dump.snapshots];
		*notable = arrlen(snapshot->deadlocks) || snapshot->is_stuck;
		vec_each(thread, snapshot->threads)
			*notable |= thread->state == 'R' || thread->state == 'D';
	}
	struct blocker *blockers = find_blockers(dump);
	hash_each(blocker, blockers) {
		if (blocker->place.process)
			is_notable[blocker->place.process - dump.snapshots] = true;
		vec_each(waiter, blocker->waiters)
			is_notable[waiter->process - dump.snapshots] = true;
	}
	hash_release(blockers, blocker_destroy);
	return is_notable;
}

// Such as "4412 flusher (in 4410 gunicorn)".
static void write_who(FILE *stream, pid_t tid, const char *name, pid_t pid, const char *process)
{
	fprintf(stream, "%d ", tid);
	text_print(stream, name);
	if (tid == pid)
		return;
	fprintf(stream, " (in %d ", pid);
	text_print(stream, process);
	fputc(')', stream);
}

static void write_thread(FILE *stream, const char *indent, struct placed_thread place)
{
	fputs(indent, stream);
	write_who(stream, place.thread->tid, thread_snapshot_name(place.thread), place.process->pid,
		  place.process->name.text);
	fputs(": ", stream);
	fputs(thread_snapshot_state(place.thread), stream);
	dump_write_wait(stream, place.thread);
}

static void end_sleeper(FILE *stream, const char *wchan)
{
	if (wchan && *wchan) {
		fputs("; in the kernel's ", stream);
		text_print(stream, wchan);
	}
	fputc('\n', stream);
}

static size_t count_sleepers(struct dump dump)
{
	size_t count = 0;
	dump_each(snapshot, dump) {
		vec_each(thread, snapshot->threads)
			count += thread->state == 'D';
	}
	vec_each(process, dump.survey->processes)
		count += process->result ? arrlenu(process->uninterruptible) : 0;
	return count;
}

static void write_sleepers(FILE *stream, struct dump dump)
{
	size_t count = count_sleepers(dump);
	if (count)
		fprintf(stream, "\nUNINTERRUPTIBLE SLEEP: %zu thread%s\n", count,
			count > 1 ? "s" : "");
	dump_each(snapshot, dump) {
		vec_each(thread, snapshot->threads) {
			if (thread->state != 'D')
				continue;
			write_thread(stream, "  ", (struct placed_thread){ snapshot, thread });
			end_sleeper(stream, thread->wchan);
		}
	}
	vec_each(process, dump.survey->processes) {
		for (size_t i = 0; process->result && i < arrlenu(process->uninterruptible); i++) {
			const struct uninterruptible *thread = &process->uninterruptible[i];
			fputs("  ", stream);
			write_who(stream, thread->tid, thread->name.text, process->pid,
				  process->name.text);
			fputs(process->result == SURVEY_KERNEL ? ": a kernel thread" : ": not read",
			      stream);
			end_sleeper(stream, thread->wchan.text);
		}
	}
}

static void write_blocker(FILE *stream, const struct blocker *blocker)
{
	size_t count = arrlenu(blocker->waiters);
	if (blocker->place.thread)
		write_thread(stream, "  ", blocker->place);
	else if (blocker->waiters->thread->wait.owner_state == OWNER_EXITED)
		fputs("  a thread that has exited", stream);
	else
		fprintf(stream, "  %d, which is not in this dump", blocker->tid);
	fprintf(stream, "; blocks %zu thread%s\n", count, count > 1 ? "s" : "");
	for (size_t i = 0; i < MIN(count, MAX_WAITERS_SHOWN); i++) {
		write_thread(stream, "    ", blocker->waiters[i]);
		fputc('\n', stream);
	}
	if (count > MAX_WAITERS_SHOWN)
		fprintf(stream, "    and %zu more\n", count - MAX_WAITERS_SHOWN);
}

void troubles_write(FILE *stream, struct dump dump)
{
	write_sleepers(stream, dump);
	struct blocker *blockers = find_blockers(dump);
	if (blockers)
		fputs("\nWHO BLOCKS WHOM\n", stream);
	hash_each(blocker, blockers)
		write_blocker(stream, blocker);
	hash_release(blockers, blocker_destroy);
}

void troubles_write_unread(FILE *stream, const struct survey *survey)
{
	const char *heading = "\nProcesses that were not read\n";
	const struct surveyed *first_refused = NULL;
	size_t refused = 0;
	vec_each(process, survey->processes) {
		if (process->result == SURVEY_REFUSED && !refused++)
			first_refused = process;
		if (process->result != SURVEY_FAILED)
			continue;
		fprintf(stream, "%s  %d ", heading, process->pid);
		heading = "";
		text_print(stream, process->name.text);
		fputs(": ", stream);
		text_print(stream, process->reason ?: "");
		fputc('\n', stream);
	}
	if (!first_refused)
		return;
	fprintf(stream, "%s  %zu may not be traced%s", heading, refused,
		refused > 1 ? ", such as this one: " : ": ");
	text_print(stream, first_refused->reason ?: "");
	fputc('\n', stream);
}
