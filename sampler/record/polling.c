#include "sampler/record/polling.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/record/peeking.h"
#include "sampler/record/stall_finding.h"
#include "sampler/record/stopping.h"

#define ACTIVE_FOR SECOND // A thread is polled at every tick for this long after it has run.
#define IDLE_POLL_COST (SECOND / 2000) // One idle thread is polled for each such interval.
#define MIN_IDLE_POLLS 8
#define STALL_IDLE_POLLS 128 // A stall may begin at any tick, in any thread.
#define MAX_TICK (10 * MILLISECOND) // Well within what perf's rings hold.
#define SCOPE_ACTIVE_FOR (100 * MILLISECOND) // There, scanning.c soon notices its next run.
#define SCOPE_PACE ((struct pace){ .share = 25, .burst = 200 * MILLISECOND })
#define SCOPE_STALL_PACE ((struct pace){ .share = 5, .burst = 200 * MILLISECOND })
#define SCOPE_MIN_VISITS 32
#define SCOPE_MAX_TICK (2 * MILLISECOND)
#define MIN_VISITS 256 // In a tick, even if a busy machine makes that take longer.

// What a thread's scheduler counters say.
enum news {
	NEWS_NONE, // It is still in the wait whose stack we have.
	NEWS_MOVED, // It may be anywhere, so a peek is due.
	NEWS_GONE,
};

static void close_borrowed(struct task **task)
{
	if (*task)
		task_close(*task);
}

static enum news read_counters(struct recording *recording, struct recorded_thread *thread,
			       struct schedstat *ret)
{
	if (!task_read_schedstat(&thread->task, ret))
		return task_is_gone(errno) ? NEWS_GONE : NEWS_NONE;
	int64_t now = clock_now();
	stalls_on_reading(recording, thread, now, ret);
	if (!thread->ledger.is_polled)
		return NEWS_MOVED;
	// Counters that go back are those of a new thread with the old one's ID.
	uint64_t slices = thread->ledger.polled.stat.slices;
	if (ret->slices < slices)
		return NEWS_GONE;
	stopping_note_counters(recording, thread, now, ret);
	struct task_syscall call;
	if (polled_ledger_may_be_woken(&thread->ledger.polled, ret) &&
	    task_read_syscall(&thread->task, &call) && call.running)
		polled_ledger_wake(&thread->ledger.polled);
	if (polled_ledger_poll(&thread->ledger.polled, now, ret) && !thread->polling.peek_again)
		return NEWS_NONE;
	if (ret->slices != slices || thread->status.state == 'R')
		thread_table_activate(&recording->table, thread, now);
	return NEWS_MOVED;
}

// Whether switch records show a wait that has no stack yet.
static bool awaits_peek(const struct recording *recording, const struct recorded_thread *thread)
{
	return switch_ledger_wants_peek(&thread->ledger.switched) &&
	       !recording->settings.cpu_only && !thread->process->peek_refused;
}

// The records are older than a short wait, so to go by them would favour some of its kinds.
static bool may_be_in_mixed_wait(const struct recorded_thread *thread)
{
	return switch_ledger_mixes_waits(&thread->ledger.switched) &&
	       thread->ledger.account.phase == PHASE_RUNNING && !thread->process->peek_refused;
}

// False if the thread has gone.
static bool look_at(struct recording *recording, struct recorded_thread *thread)
{
	bool polled = thread->ledger.is_polled;
	if (!polled && !awaits_peek(recording, thread) && !may_be_in_mixed_wait(thread))
		return true;
	process_table_follow_exec(&recording->processes, thread->process, clock_now());
	if (stopping_has_polled(recording, thread))
		return true;
	if ((polled && !recording->settings.all) || thread->active_at)
		thread_table_keep_open(&recording->table, thread);
	// A peek is sure to follow, and reads schedstat again.
	SCOPED(close_borrowed)
	struct task *borrowed = polled || thread->kept_fds ? NULL : &thread->task;
	if (borrowed)
		task_keep_open(borrowed);
	struct schedstat stat;
	enum news news = read_counters(recording, thread, &stat);
	if (news == NEWS_MOVED && !thread->process->peek_refused)
		return peeking_look(recording, thread, &stat);
	return news != NEWS_GONE;
}

static bool stays_active(const struct recording *recording, const struct recorded_thread *thread,
			 int64_t now)
{
	if (!thread->ledger.is_polled)
		return awaits_peek(recording, thread);
	if (recording->settings.all)
		return (thread->ledger.account.phase != PHASE_BLOCKED &&
			!thread->process->peek_refused) ||
		       now - thread->active_at < SCOPE_ACTIVE_FOR;
	return thread->ledger.account.phase != PHASE_BLOCKED ||
	       now - thread->active_at < ACTIVE_FOR;
}

// Returns whether the thread is still on the thread table.
static bool visit(struct recording *recording, struct recorded_thread *thread)
{
	// The exit of a covered thread comes as a record, with its exact time.
	if (look_at(recording, thread) || thread->perf.covered_at)
		return true;
	thread->process->listing.thread_ended = true;
	thread_table_remove(&recording->table, thread, clock_now());
	return false;
}

static void visit_active(struct recording *recording, int64_t now, unsigned min_visits,
			 int64_t max_time)
{
	struct thread_table *table = &recording->table;
	// From the end, since a removal moves the last entry.
	size_t *left = &table->unvisited;
	if (!*left || *left > arrlenu(table->active))
		*left = arrlenu(table->active);
	for (unsigned visits = 0; *left && (visits < min_visits || clock_now() - now < max_time);
	     visits++) {
		size_t i = --*left;
		struct recorded_thread *thread = table->active[i];
		if (visit(recording, thread) && !stays_active(recording, thread, now)) {
			thread->active = false;
			arrdelswap(table->active, i);
		}
	}
	recording->accounting.peeks_behind = *left;
}

// However many threads of a machine wake, looking at them takes only a share of our time.
static void visit_in_scope(struct recording *recording, int64_t now)
{
	if (!recording->visits.has_caught_up) {
		visit_active(recording, now, SCOPE_MIN_VISITS, MAX_TICK);
		recording->visits.has_caught_up = !recording->table.unvisited;
		return;
	}
	recording->accounting.peeks_behind = arrlen(recording->table.active);
	if (!arrlen(recording->table.active) || !pacer_is_due(&recording->visits.pacer, now))
		return;
	int64_t cpu_before = clock_thread_cpu();
	visit_active(recording, now, SCOPE_MIN_VISITS, SCOPE_MAX_TICK);
	pacer_charge(&recording->visits.pacer,
		     recording->settings.sought_stalls ? SCOPE_STALL_PACE : SCOPE_PACE,
		     clock_thread_cpu() - cpu_before);
}

void polling_tick(struct recording *recording, int64_t interval)
{
	struct thread_table *table = &recording->table;
	int64_t now = clock_now();
	if (recording->settings.all) {
		visit_in_scope(recording, now);
		return;
	}
	visit_active(recording, now, MIN_VISITS, MAX_TICK);
	int64_t least = recording->settings.sought_stalls ? STALL_IDLE_POLLS : MIN_IDLE_POLLS;
	size_t turns = MIN((size_t)MAX(MIN(interval, SECOND) / IDLE_POLL_COST, least),
			   HASH_COUNT(table->threads));
	for (struct recorded_thread *thread;
	     turns-- && (thread = thread_table_next_in_turn(table));) {
		if (thread->selected && !thread->active && thread->ledger.is_polled &&
		    thread->ledger.account.until < now)
			visit(recording, thread);
	}
}
