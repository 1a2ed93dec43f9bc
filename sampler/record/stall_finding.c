#include "sampler/record/stall_finding.h"

#include "resolve/runtime/runtime.h"
#include "sampler/record/stall_polls.h"
#include "sampler/record/stall_switches.h"
#include "sampler/record/waits.h"

#define HOLDER_PACE ((struct pace){ .share = 100, .burst = 5 * MILLISECOND })
#define LOOKS_PER_AGE 4 // The longer a wait has lasted, the less often its holder is read.
#define YOUNG_WAIT SECOND // An older one is attended to only once for each batch.
#define CALLS_FOR_WORK "accept accept4 epoll_wait epoll_pwait epoll_pwait2"

static bool is_exact(const struct recorded_thread *thread)
{
	return thread->stalls.watch.is_exact;
}

static void attend(struct recording *recording, struct recorded_thread *thread)
{
	if (!thread->stalls.needs_attention)
		arrput(recording->stalls.attention, thread->task.tid);
	thread->stalls.needs_attention = true;
}

static bool seeks_gil_waits(const struct recording *recording, const struct recorded_thread *thread)
{
	return recording->settings.sought_stalls &&
	       runtime_has_gil(space_runtime(thread->process->target->space));
}

void stalls_on_switch(struct recording *recording, struct recorded_thread *thread, int64_t time,
		      enum phase phase)
{
	if (!is_exact(thread))
		return;
	stall_switches_switch(&thread->stalls.watch, time, phase);
	if (stall_switches_want_reading(&thread->stalls.watch) ||
	    seeks_gil_waits(recording, thread))
		attend(recording, thread);
}

void stalls_on_sample(struct recorded_thread *thread, int64_t time, const struct stack *stack,
		      bool is_leaving)
{
	struct stall_watch *watch = &thread->stalls.watch;
	if (!watch->watching || !stack)
		return;
	if (!is_leaving)
		stall_watch_sample(watch, time, stack);
	else if (watch->is_exact)
		watch->exact.left_stack = stack;
}

void stalls_on_reading(struct recording *recording, struct recorded_thread *thread, int64_t time,
		       const struct schedstat *stat)
{
	struct stall_watch *watch = &thread->stalls.watch;
	if (!watch->watching)
		return;
	if (!watch->is_exact) {
		stall_polls_read(watch, &thread->task, time, stat);
		if (seeks_gil_waits(recording, thread))
			attend(recording, thread);
		return;
	}
	struct span delay = stall_switches_read(watch, time, stat);
	if (delay.end && !thread->ledger.is_polled)
		switch_ledger_place_delay(&thread->ledger.switched, delay);
}

void stalls_on_running(struct recorded_thread *thread)
{
	if (!is_exact(thread))
		stall_polls_see_running(&thread->stalls.watch, &thread->task);
}

static const struct recorded_thread *find_holder(const struct recording *recording,
						 const struct wait *wait)
{
	const struct recorded_thread *holder =
		wait->owner && wait->owner_state != OWNER_EXITED
			? thread_table_find(&recording->table, wait->owner)
			: NULL;
	// A file lock belongs to a process, so it could be any of its threads that took it.
	if (holder && wait->kind == WAIT_FILE_LOCK && holder->process->threads > 1)
		return NULL;
	return holder && holder->selected ? holder : NULL;
}

static bool awaits_work(const struct recorded_thread *thread)
{
	const struct stall_watch *watch = &thread->stalls.watch;
	const struct stack *stack = watch->sighting.stack;
	if (!stack && watch->phase == PHASE_BLOCKED && (!watch->is_exact || watch->exact.seen_at))
		stack = watch->idle_stack;
	return stack && stack->wait && stack->wait->syscall &&
	       string_has_word(CALLS_FOR_WORK, stack->wait->syscall);
}

static void see(struct recording *recording, struct recorded_thread *thread,
		struct wait_sighting sighting)
{
	struct stall_watch *watch = &thread->stalls.watch;
	const struct recorded_thread *holder = find_holder(recording, &sighting.wait);
	sighting.holder = holder ? holder->status.thread : 0;
	sighting.holder_awaits_work = holder && awaits_work(holder);
	if (watch->is_exact)
		watch->sighting = sighting;
	else
		stall_polls_see(watch, &sighting);
	if (wait_activity(&sighting.wait) == ACTIVITY_LOCK)
		attend(recording, thread);
}

void stalls_on_wait(struct recording *recording, struct recorded_thread *thread, int64_t time,
		    const struct stack *stack, bool has_resumed)
{
	struct stall_watch *watch = &thread->stalls.watch;
	// Without a wait, the thread ran before it could be described.
	if (!watch->watching || !stack->wait)
		return;
	struct wait_sighting sighting = { time,
					  thread->perf.asleep_slices,
					  stack,
					  thread->wait.latest,
					  .has_resumed = has_resumed,
					  .progress = thread->wait.progress };
	if (sighting.progress.gil_interval > 0)
		watch->watching->gil_interval = sighting.progress.gil_interval;
	see(recording, thread, sighting);
}

void stalls_on_stop(struct recorded_thread *thread, const struct stop *stop)
{
	thread->stalls.watch.stopped_at = stop->interrupted_at;
	thread->stalls.watch.runnable_after = stop->call.running ? stop->wakeup.at : 0;
}

void stalls_on_loss(struct recorded_thread *thread, int64_t time)
{
	struct stall_watch *watch = &thread->stalls.watch;
	struct schedstat stat;
	bool has_slept = watch->wait.last.stack && task_read_schedstat(&thread->task, &stat) &&
			 stat.slices == watch->wait.last.slices;
	if (is_exact(thread) && !has_slept)
		stall_watch_open(watch, watch->watching, watch->thread, time, true);
}

static void catch_up(struct recording *recording, struct recorded_thread *thread,
		     int64_t drained_to)
{
	struct stall_watch *watch = &thread->stalls.watch;
	if (!watch->is_exact)
		return;
	stall_switches_catch_up(watch, drained_to);
	struct schedstat stat;
	if (stall_switches_want_reading(watch) && watch->phase != PHASE_PREEMPTED &&
	    task_read_schedstat(&thread->task, &stat))
		stalls_on_reading(recording, thread, clock_now(), &stat);
}

// A lock may pass among other threads while this one sleeps. A waiter for the GIL is peeked anyway.
static void look_at_holder(struct recording *recording, struct recorded_thread *thread, int64_t now)
{
	const struct stall_watch *watch = &thread->stalls.watch;
	struct wait_sighting sighting = watch->wait.last;
	int64_t rest = MAX((now - watch->wait.span.start) / LOOKS_PER_AGE, MILLISECOND);
	if (!sighting.stack || watch->has_woken || watch->sighting.stack ||
	    sighting.wait.kind == WAIT_GIL || wait_activity(&sighting.wait) != ACTIVITY_LOCK ||
	    now - sighting.time < rest || !pacer_is_due(&recording->stalls.looks, now))
		return;
	int64_t cpu_before = clock_thread_cpu();
	struct wait wait;
	if (waits_describe_anew(recording, thread, &wait) &&
	    recording->peek.slices == sighting.slices && wait.kind == sighting.wait.kind &&
	    wait.address == sighting.wait.address) {
		sighting.time = recording->peek.capture.time;
		sighting.wait = wait;
		see(recording, thread, sighting);
	}
	pacer_charge(&recording->stalls.looks, HOLDER_PACE, clock_thread_cpu() - cpu_before);
}

static bool needs_attention(const struct stall_watch *watch, int64_t now)
{
	return (watch->wait.last.stack && now - watch->wait.span.start < YOUNG_WAIT) ||
	       watch->sighting.stack || (watch->is_exact && stall_switches_want_reading(watch));
}

static int64_t gil_peek_due(const struct recording *recording, const struct recorded_thread *thread)
{
	const struct stall_watch *watch = &thread->stalls.watch;
	if (!watch->watching || !seeks_gil_waits(recording, thread))
		return NEVER;
	return watch->is_exact ? stall_switches_gil_peek_due(watch, clock_now())
			       : stall_polls_gil_peek_due(watch, clock_now());
}

int64_t stalls_tick(struct recording *recording, int64_t drained_to)
{
	int64_t due = NEVER;
	pid_t *attention = recording->stalls.attention;
	for (size_t i = arrlenu(attention); i--;) {
		struct recorded_thread *thread = thread_table_find(&recording->table, attention[i]);
		if (thread && thread->stalls.needs_attention) {
			catch_up(recording, thread, drained_to);
			look_at_holder(recording, thread, drained_to);
			due = MIN(due, gil_peek_due(recording, thread));
			thread->stalls.needs_attention =
				needs_attention(&thread->stalls.watch, drained_to);
		}
		if (!thread || !thread->stalls.needs_attention)
			arrdelswap(attention, i);
	}
	return due;
}

void stalls_review(struct recording *recording, struct recorded_thread *thread, int64_t now)
{
	struct stall_watch *watch = &thread->stalls.watch;
	const struct ledger *ledger = &thread->ledger;
	if (!watch->watching)
		return;
	catch_up(recording, thread, now);
	if (watch->wait.last.stack)
		attend(recording, thread);
	if (watch->is_exact)
		stall_switches_report_open(watch, now,
					   ledger->is_polled ? 0 : ledger->switched.woken_by);
	else
		stall_polls_report_open(
			watch, ledger->is_polled ? polled_ledger_starved(&ledger->polled) : 0);
}
