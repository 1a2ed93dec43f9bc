#include "sampler/record/polling.h"

#include <errno.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/record/events.h"
#include "sampler/record/stopping.h"
#include "sampler/record/waits.h"
#include "sampler/target/refusal.h"

#define ACTIVE_FOR SECOND // A thread is polled at every tick for this long after it has run.
#define IDLE_POLL_COST (SECOND / 2000) // One idle thread is polled for each such interval.
#define MIN_IDLE_POLLS 8
#define MAX_TICK (10 * MILLISECOND) // Well within what perf's rings hold.
#define MIN_VISITS 256 // In a tick, even if a busy machine makes that take longer.
#define STATS_PER_BATCH 64
#define SLEEPERS_PER_BATCH 4 // Of those whose every change perf reports, unless it loses records.

static const struct stack *label_call(struct recording *recording, const char *name)
{
	if (!name)
		return recording->accounting.wait_unsampled;
	return stacks_label(
		&recording->stacks,
		strings_format(catalog_strings(recording->stacks.catalog), "[in %s]", name),
		STACK_BLOCKED);
}

// NULL if the thread ran meanwhile, or if a stop will supply the stack.
static const struct stack *stack_of_peek(struct recording *recording,
					 struct recorded_thread *thread, bool *stopping)
{
	struct peek *peek = &recording->peek;
	const struct stack *known = stopping_known_wait(thread, &peek->call);
	if (known)
		return known;
	thread->wait = thread->status.wait;
	thread->wait_top = NULL;
	*stopping = stopping_request(recording, thread, &peek->call, false);
	bool unwound = (!*stopping || recording->wait_reader) &&
		       peek_unwind(peek, &thread->plan, &recording->trace) &&
		       recording->trace.end != END_MAPS_CHANGED;
	waits_note(recording, thread, unwound);
	if (*stopping || !unwound)
		return NULL;
	*stopping = trace_lacks_registers(&recording->trace) &&
		    stopping_request(recording, thread, &peek->call, true);
	recording->stats.methods |= CAPTURE_PEEK;
	return *stopping ? NULL
			 : stacks_add(&recording->stacks, thread->wait_top, &recording->trace);
}

static void on_blocked(struct recording *recording, struct recorded_thread *thread, bool captured)
{
	const struct peek *peek = &recording->peek;
	const struct arch *arch = thread->process->target->arch;
	const char *call = arch ? arch_syscall_name(arch, peek->call.number) : NULL;
	thread->status.wait = (struct wait){ .syscall = call };
	if (thread->status.state == 'R')
		thread->status.state = 'S';
	bool stopping = false;
	uint64_t withheld = recording->stopping.withheld;
	const struct stack *stack = captured ? stack_of_peek(recording, thread, &stopping) : NULL;
	if (captured)
		thread->status.wait = thread->wait;
	thread->peek_again = (!stack && !stopping) || recording->stopping.withheld != withheld;
	if (stack) {
		thread->status.stack = stack;
		thread->asleep_slices = peek->slices;
		ledger_peek(&thread->ledger, peek->capture.time, stack);
	} else if (thread->ledger.is_polled && !stopping) {
		// Dropping torn peeks would shortchange the shortest waits.
		ledger_peek(&thread->ledger, 0, label_call(recording, call));
	}
}

static void on_running(struct recording *recording, struct recorded_thread *thread)
{
	if (!thread->ledger.is_polled)
		return;
	thread->status.state = 'R';
	thread->status.wait = (struct wait){ 0 };
	// A thread may be new enough for the record of its birth to be still in the ring.
	bool known_uncovered = thread->seen_running;
	thread->seen_running = true;
	if (recording->perf && !thread->covered_at &&
	    (!known_uncovered || events_cover_late(recording, thread)))
		return;
	if (!thread->covered_at || thread->perf_falls_short)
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

// False if the thread has gone.
static bool look_at(struct recording *recording, struct recorded_thread *thread)
{
	struct ledger *ledger = &thread->ledger;
	bool peeks_wanted = !recording->settings.cpu_only && !thread->process->peek_refused;
	if (!ledger->is_polled && !(peeks_wanted && switch_ledger_wants_peek(&ledger->switched)))
		return true;
	if (ledger->is_polled || thread->active_at)
		thread_table_keep_open(&recording->table, thread);
	// A peek is sure to follow, and reads schedstat again.
	SCOPED(close_borrowed)
	struct task *borrowed = ledger->is_polled || thread->keeps_fds ? NULL : &thread->task;
	if (borrowed)
		task_keep_open(borrowed);
	struct schedstat stat;
	if (!task_read_schedstat(&thread->task, &stat))
		return !task_is_gone(errno);
	if (ledger->is_polled) {
		// Counters that go back are those of a new thread with the old one's ID.
		uint64_t slices = ledger->polled.stat.slices;
		if (stat.slices < slices)
			return false;
		int64_t now = clock_now();
		recording->missed_waits |= stat.slices > slices + 4;
		if (polled_ledger_poll(&ledger->polled, now, &stat) && !thread->peek_again)
			return true;
		if (stat.slices != slices || thread->status.state == 'R')
			thread_table_activate(&recording->table, thread, now);
	}
	if (thread->process->peek_refused)
		return true;
	struct task_stat state;
	enum peek_result result = peek_take(&recording->peek, thread->process->target,
					    &thread->task, &stat, &thread->plan);
	if (result == PEEK_RUNNING)
		on_running(recording, thread);
	else if (result == PEEK_REFUSED)
		on_refusal(recording, thread->process, errno);
	else if (result != PEEK_GONE && peeks_wanted)
		on_blocked(recording, thread, result == PEEK_CAPTURED);
	else if (result != PEEK_GONE)
		ledger_peek(ledger, 0, recording->accounting.wait_unsampled);
	else if (!task_read_stat(&thread->task, &state) || task_is_dead(&state))
		return false;
	else
		ledger_peek(ledger, clock_now(), recording->accounting.kernel);
	return true;
}

static bool stays_active(const struct recording *recording, const struct recorded_thread *thread,
			 int64_t now)
{
	if (!thread->ledger.is_polled)
		return switch_ledger_wants_peek(&thread->ledger.switched) &&
		       !recording->settings.cpu_only && !thread->process->peek_refused;
	return thread->ledger.account.phase != PHASE_BLOCKED ||
	       now - thread->active_at < ACTIVE_FOR;
}

// Returns whether the thread is still on the thread table.
static bool visit(struct recording *recording, struct recorded_thread *thread)
{
	// The exit of a covered thread comes as a record, with its exact time.
	if (look_at(recording, thread) || thread->covered_at)
		return true;
	thread->process->thread_ended = true;
	thread_table_remove(&recording->table, thread, clock_now());
	return false;
}

void polling_tick(struct recording *recording, int64_t interval)
{
	struct thread_table *table = &recording->table;
	int64_t now = clock_now();
	// From the end, since a removal moves the last entry.
	size_t *left = &table->unvisited;
	if (!*left || *left > arrlenu(table->active))
		*left = arrlenu(table->active);
	for (unsigned visits = 0; *left && (visits < MIN_VISITS || clock_now() - now < MAX_TICK);
	     visits++) {
		size_t i = --*left;
		struct recorded_thread *thread = table->active[i];
		if (visit(recording, thread) && !stays_active(recording, thread, now)) {
			thread->listed = false;
			arrdelswap(table->active, i);
		}
	}
	recording->accounting.peeks_behind = *left;
	size_t turns = MIN((size_t)MAX(MIN(interval, SECOND) / IDLE_POLL_COST, MIN_IDLE_POLLS),
			   HASH_COUNT(table->threads));
	for (struct recorded_thread *thread;
	     turns-- && (thread = thread_table_next_in_turn(table));) {
		if (thread->selected && !thread->listed && thread->ledger.is_polled &&
		    thread->ledger.account.until < now)
			visit(recording, thread);
	}
}

// The stack and the wait that are shown must belong together.
static void show_state(struct recorded_thread *thread, char state)
{
	struct thread_status *status = &thread->status;
	status->state = state;
	if (state == 'R')
		status->wait = (struct wait){ 0 };
	const struct stack *stack = state == 'R' ? thread->ledger.account.running_stack
						 : thread->ledger.account.wait_stack;
	if (status->wait.syscall || !stack || stack->kind == STACK_LABEL)
		return;
	status->stack = stack;
	if (stack->wait)
		status->wait = *stack->wait;
}

void polling_update_status(struct recording *recording, int64_t now)
{
	struct thread_table *table = &recording->table;
	size_t count = HASH_COUNT(table->threads);
	size_t index = 0;
	recording->status_round++;
	hash_each(thread, table->threads) {
		// Another thread can rename an idle one, and a signal can stop it.
		bool asleep = thread->selected && !thread->ledger.is_polled &&
			      thread->ledger.switched.wait_known;
		size_t stride = count / (asleep ? SLEEPERS_PER_BATCH : STATS_PER_BATCH) + 1;
		bool due = thread->needs_stat || (index++ + recording->status_round) % stride == 0;
		struct task_stat stat;
		thread->needs_stat = false;
		if (!due)
			continue;
		if (!task_read_stat(&thread->task, &stat) || task_is_dead(&stat)) {
			// The record of its exit may have been lost.
			if (process_has_exited(thread->process->target))
				thread->process->exited_by = clock_now();
			continue;
		}
		if (!thread->ledger.is_polled)
			thread->ledger.switched.out_of_kernel =
				stat.system_time == thread->system_time;
		thread->system_time = stat.system_time;
		show_state(thread, stat.state);
		if (!thread->covered_at || strcmp(stat.name.text, thread->status.name.text) != 0)
			thread_table_rename(table, thread, stat.name, now,
					    recording_polls(recording, thread));
	}
}
