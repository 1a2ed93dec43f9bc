#include "sampler/record/polling.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/record/events.h"
#include "sampler/record/kernel_time.h"
#include "sampler/record/stall_finding.h"
#include "sampler/record/stopping.h"
#include "sampler/record/waits.h"
#include "sampler/target/refusal.h"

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
#define VARIETY_PERIODS 25 // Waits vary if peeks find another one at least this often,
#define VARIETY_CHANGES 4 // and have done so this many times.
#define MIN_VISITS 256 // In a tick, even if a busy machine makes that take longer.

// What a thread's scheduler counters say.
enum news {
	NEWS_NONE, // It is still in the wait whose stack we have.
	NEWS_MOVED, // It may be anywhere, so a peek is due.
	NEWS_GONE,
};

// What came of a peek at a blocked thread.
enum wait_capture {
	WAIT_STACK_FOUND,
	WAIT_RESUMED, // After a stop, which has supplied the stack.
	WAIT_STOP_QUEUED, // The stop will supply the stack.
	WAIT_STACK_MISSED, // The thread ran meanwhile.
};

static const struct stack *label_call(struct recording *recording, const char *name)
{
	if (!name)
		return recording->accounting.wait_unsampled;
	return stacks_label(
		&recording->stacks,
		strings_format(catalog_strings(recording->stacks.catalog), "[in %s]", name),
		STACK_BLOCKED);
}

static enum wait_capture unwind_wait(struct recording *recording, struct recorded_thread *thread,
				     const struct stack **ret)
{
	struct peek *peek = &recording->peek;
	if ((*ret = stopping_known_wait(thread, &peek->call)))
		return WAIT_RESUMED;
	thread->wait.latest = thread->status.wait;
	thread->wait.top = NULL;
	bool stopping = stopping_request(recording, thread, &peek->call, false);
	bool unwound = (!stopping || recording->waits.reader) &&
		       peek_unwind(peek, &thread->plan, &recording->trace) &&
		       recording->trace.end != END_MAPS_CHANGED;
	waits_note(recording, thread, unwound);
	if (stopping || !unwound)
		return stopping ? WAIT_STOP_QUEUED : WAIT_STACK_MISSED;
	recording->stats.methods |= CAPTURE_PEEK;
	if (trace_lacks_registers(&recording->trace) &&
	    stopping_request(recording, thread, &peek->call, true))
		return WAIT_STOP_QUEUED;
	runtime_label_gil_wait(space_runtime(peek->process->space), thread->task.tid,
			       peek->call.arguments[0], &recording->trace);
	*ret = stacks_add(&recording->stacks, thread->wait.top, &recording->trace);
	return WAIT_STACK_FOUND;
}

static void note_variety(struct recording *recording, const struct recorded_thread *thread,
			 const struct stack *stack)
{
	const struct stack *previous = thread->ledger.account.wait_stack;
	if (!previous || previous->kind == STACK_LABEL || previous == stack)
		return;
	int64_t now = recording->peek.capture.time;
	int64_t step = VARIETY_PERIODS * recording->settings.period;
	int64_t *until = &recording->visits.varied_until;
	*until = MIN(MAX(*until, now) + step, now + step * 2 * VARIETY_CHANGES);
}

bool polling_sees_varied_waits(const struct recording *recording, int64_t now)
{
	int64_t step = VARIETY_PERIODS * recording->settings.period;
	return recording->visits.varied_until - now > (VARIETY_CHANGES - 1) * step;
}

static void on_blocked(struct recording *recording, struct recorded_thread *thread, bool captured)
{
	const struct peek *peek = &recording->peek;
	const struct arch *arch = thread->process->target->arch;
	const char *call = arch ? arch_syscall_name(arch, peek->call.number) : NULL;
	thread->status.wait = (struct wait){ .syscall = call };
	if (thread->status.state == 'R')
		thread->status.state = 'S';
	uint64_t withheld = recording->stopping.withheld;
	const struct stack *stack = NULL;
	enum wait_capture capture =
		captured ? unwind_wait(recording, thread, &stack) : WAIT_STACK_MISSED;
	if (captured)
		thread->status.wait = thread->wait.latest;
	thread->polling.peek_again =
		capture == WAIT_STACK_MISSED || recording->stopping.withheld != withheld;
	if (stack) {
		note_variety(recording, thread, stack);
		thread->status.stack = stack;
		thread->perf.asleep_slices = peek->slices;
		stalls_on_wait(recording, thread, peek->capture.time, stack, &peek->call,
			       capture == WAIT_RESUMED);
	}
	wait_count_peek(&thread->ledger.account.waits, &thread->task, call);
	if (capture == WAIT_STOP_QUEUED)
		return;
	// Dropping torn peeks would shortchange the shortest waits.
	uint64_t place = peek->call.sp ^ peek->call.pc << 12;
	if (thread->ledger.is_polled)
		polled_ledger_peek(&thread->ledger.polled,
				   stack ? stack : label_call(recording, call), place, !stack);
	else
		switch_ledger_peek_at(&thread->ledger.switched, peek->capture.time, stack, place);
}

static void on_running(struct recording *recording, struct recorded_thread *thread)
{
	if (!thread->ledger.is_polled) {
		switch_ledger_woken(&thread->ledger.switched, clock_now());
		return;
	}
	stalls_on_running(thread);
	thread->status.state = 'R';
	thread->status.wait = (struct wait){ 0 };
	// A thread may be new enough for the record of its birth to be still in the ring.
	bool known_uncovered = thread->polling.seen_running;
	thread->polling.seen_running = true;
	if (recording->perf.stream && !thread->perf.covered_at &&
	    (!known_uncovered || events_cover_late(recording, thread)))
		return;
	if (!thread->perf.covered_at || thread->perf.falls_short)
		stopping_request(recording, thread, &(struct task_syscall){ .running = true },
				 true);
}

static void on_refusal(struct recording *recording, struct recorded_process *process, int code)
{
	// An exiting thread's files belong to root; only a refusal of the whole process lasts.
	if (process_refresh_if_cheap(process->target) && !process_is_readable(process->target) &&
	    !process_has_exited(process->target)) {
		process->peek_refused = recording->peek_refused = true;
		recording_warn(recording, refusal_access(process->pid, code));
	}
}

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
	stalls_on_reading(thread, now, ret);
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

// A kernel thread has only the kernel's frames, which are as good as a peek if it has not run.
static void peek_at_kernel_thread(struct recording *recording, struct recorded_thread *thread,
				  const struct schedstat *before)
{
	struct task_stat stat;
	int64_t time = clock_now();
	// On PowerPC, its syscall file says "running" even while it sleeps.
	if (!task_read_stat(&thread->task, &stat) || stat.state == 'R')
		return;
	kernel_frames_of_blocked(&thread->task, recording->stacks.catalog,
				 &recording->kernel_frames);
	struct schedstat after;
	if (!task_read_schedstat(&thread->task, &after) || after.slices != before->slices)
		return;
	thread->perf.asleep_slices = after.slices;
	thread->status.stack = stacks_add_top(&recording->stacks, recording->kernel_frames, NULL)
				       ?: recording->accounting.kernel;
	ledger_peek(&thread->ledger, time, thread->status.stack);
}

// False if the thread has gone.
static bool peek_at(struct recording *recording, struct recorded_thread *thread,
		    const struct schedstat *before)
{
	if (thread->process->target->is_kernel) {
		peek_at_kernel_thread(recording, thread, before);
		return true;
	}
	process_table_wake(&recording->processes, thread->process);
	enum peek_result result = peek_take(&recording->peek, thread->process->target,
					    &thread->task, before, &thread->plan);
	struct task_stat stat;
	switch (result) {
	case PEEK_RUNNING:
		on_running(recording, thread);
		break;
	case PEEK_REFUSED:
		on_refusal(recording, thread->process, errno);
		break;
	case PEEK_CAPTURED:
	case PEEK_TORN:
		stopping_note_wait(recording, thread, &recording->peek.call, before);
		if (recording->settings.cpu_only)
			ledger_peek(&thread->ledger, 0, recording->accounting.wait_unsampled);
		else
			on_blocked(recording, thread, result == PEEK_CAPTURED);
		kernel_time_blocked(recording, thread);
		break;
	case PEEK_GONE:
		// A thread that the kernel runs for the process has no registers either.
		if (!task_read_stat(&thread->task, &stat) || task_is_dead(&stat))
			return false;
		ledger_peek(&thread->ledger, clock_now(), recording->accounting.kernel);
		break;
	}
	return true;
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
		return peek_at(recording, thread, &stat);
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
