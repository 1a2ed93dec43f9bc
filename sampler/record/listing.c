#include "sampler/record/listing.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "sampler/record/events.h"
#include "sampler/record/members.h"

#define COST_FACTOR 50 // Listing takes one part in this many of our time.
#define MEMBERS_PER_TICK 16

static int64_t next_turn(int64_t cpu_before)
{
	int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
	return clock_now() + MIN(COST_FACTOR * cost, SECOND);
}

// Returns whether there is a live thread of that ID.
static bool admit(struct thread_table *table, struct member *member, pid_t tid, int64_t now)
{
	struct recorded_thread *thread = thread_table_find(table, tid);
	if (!thread) {
		struct task task = task_at(member->process->proc.tasks_fd, tid);
		struct task_stat stat;
		if (!task_read_stat(&task, &stat) || task_is_dead(&stat))
			return false;
		thread = thread_table_add(table, member, tid);
		thread->status.state = stat.state;
		thread_table_rename(table, thread, stat.name, now, true);
	}
	thread->listing = member->listing;
	return true;
}

static void remove_unlisted(struct thread_table *table, const struct member *member, int64_t now)
{
	hash_each(thread, table->threads) {
		if (thread->member != member)
			continue;
		// A listing can miss a thread when another exits meanwhile.
		struct schedstat stat;
		if (thread->listing != member->listing &&
		    !task_read_schedstat(&thread->task, &stat) &&
		    (!thread->covered_at || thread->missed_listing))
			thread_table_remove(table, thread, now);
		else
			thread->missed_listing = thread->listing != member->listing;
	}
}

void listing_update(struct recording *recording, struct member *member, int64_t now)
{
	if (now < member->next_listing ||
	    (!member->thread_ended &&
	     process_count_threads(member->process) == member->threads + member->dead_listed))
		return;
	int64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
	member->listing++;
	member->thread_ended = false;
	member->dead_listed = 0;
	pid_t *tids = process_list_threads(member->process);
	// Threads that perf follows from birth, or to their end, are announced by its records.
	events_drain(recording, clock_now());
	vec_each(tid, tids)
		member->dead_listed +=
			!admit(&recording->table, member, *tid, now) && *tid == member->pid;
	arrfree(tids);
	remove_unlisted(&recording->table, member, now);
	member->next_listing = next_turn(cpu_before);
}

static void list_children(struct recording *recording, int64_t now)
{
	int64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
	pid_t *pids = NULL;
	hash_each(member, recording->members)
		arrput(pids, member->pid);
	size_t known = arrlenu(pids);
	descendants_add(&recording->descendants, &pids);
	recording->next_search = next_turn(cpu_before);
	if (arrlenu(pids) > known)
		events_drain(recording, clock_now());
	for (size_t i = known; i < arrlenu(pids); i++) {
		if (members_find(recording, pids[i]))
			continue;
		// It is refused with a warning now, and gets the first place that falls free.
		if (HASH_COUNT(recording->members) >= recording->member_limit)
			descendants_defer(&recording->descendants, pids[i]);
		struct error *error = members_attach(recording, pids[i]);
		if (!error)
			listing_update(recording, members_find(recording, pids[i]), now);
		else if (error->code != ESRCH)
			recording_warn(recording, error);
		else
			error_destroy(error);
	}
	arrfree(pids);
}

void listing_tick(struct recording *recording, int64_t now)
{
	if (recording->settings.children && now >= recording->next_search)
		list_children(recording, now);
	for (size_t turns = MIN(HASH_COUNT(recording->members), MEMBERS_PER_TICK); turns--;) {
		struct member *member =
			recording->next_to_list ? recording->next_to_list : recording->members;
		recording->next_to_list = member->hh.next;
		listing_update(recording, member, now);
	}
}
