#include "sampler/record/stall_polls.h"

#define RESUMING_SHARE 8 // A thread that only goes back to its wait needs less of the time.
#define QUIET_SHARE 16
#define SLICES_PER_STOP 2

// What has changed between two readings.
struct interval {
	struct span span;
	int64_t running, ready;
	int64_t runnable; // Their sum, as far as it fits.
	int64_t slices;
	unsigned stops; // Ours.
};

// The kernel counts a wait for a CPU only when it ends, so it may have begun intervals ago.
static void find_queued(struct stall_watch *watch, const struct interval *interval)
{
	int64_t elapsed = span_length(interval->span);
	if (interval->slices <= 0)
		return;
	int64_t length = interval->ready / interval->slices;
	if (interval->ready > elapsed)
		length = MAX(length, interval->ready - elapsed / 2);
	// One that began before this interval has ended anywhere in it, unless we waited for that.
	int64_t leeway = MAX(elapsed - length, MIN(elapsed, watch->watching->accounting->period));
	int64_t end = interval->span.end - leeway / 2;
	stall_watch_report_queued(watch, (struct span){ end - length, end },
				  watch->phase == PHASE_BLOCKED ? watch->idle_stack : NULL, false);
}

static void follow_wait(struct stall_watch *watch, const struct interval *interval)
{
	struct wait_stall *wait = &watch->wait;
	int64_t elapsed = span_length(interval->span);
	if (!wait->last.stack)
		return;
	if (!interval->slices && !watch->has_woken) {
		wait->span.end = interval->span.end;
		return;
	}
	int64_t period = watch->watching->accounting->period;
	if (!watch->has_woken)
		wait->span.end =
			interval->span.start + MIN(MAX(elapsed - interval->running, 0) / 2, period);
	watch->has_woken = true;
	watch->cpu_since_wait += interval->running;
	bool may_resume =
		wait->last.progress.has_count || wait->last.progress.deadline || interval->stops;
	int64_t limit =
		MAX(elapsed, period) / (wait->last.wait.kind == WAIT_DISK ? 1 : RESUMING_SHARE);
	if (!may_resume || watch->cpu_since_wait > limit)
		stall_watch_end_wait(watch);
}

// A stretch lasts while the thread's count of waits grows only by our stops.
static void follow_stretch(struct stall_watch *watch, const struct task *task,
			   const struct interval *interval)
{
	struct busy_stretch *stretch = &watch->stretch;
	int64_t elapsed = span_length(interval->span);
	int64_t stretches = interval->slices - SLICES_PER_STOP * (int64_t)interval->stops;
	if (stretch->span.start) {
		// The count cannot have changed if the thread has not been on a CPU.
		uint64_t before = watch->polled.waits;
		if (interval->running || interval->slices)
			watch->polled.waits = task_count_waits(task);
		stretches = (int64_t)(watch->polled.waits - before) - interval->stops;
	}
	if (stretch->span.start && stretches <= 0) {
		stretch->cpu += interval->running;
		stretch->preemptions +=
			MAX(interval->slices - SLICES_PER_STOP * (int64_t)interval->stops, 0);
		watch->polled.stretch_has_lasted = true;
		return;
	}
	if (watch->polled.stretch_has_lasted) {
		int64_t part = stretches > 1 ? 2 : 1;
		stretch->cpu += interval->running / part;
		stall_watch_end_stretch(watch, interval->span.start + interval->runnable / part);
		stretches = 0;
	} else {
		busy_habit_pass(&watch->habit, elapsed, interval->runnable);
	}
	if (stretches > 0) {
		watch->polled.quick_stretches = (unsigned)MIN(stretches, UINT16_MAX);
		watch->polled.quick_cpu = interval->running / stretches;
	}
	watch->polled.stretch_has_lasted = false;
	*stretch = (struct busy_stretch){ 0 };
	watch->polled.lead = MIN(interval->running, watch->watching->accounting->period);
}

void stall_polls_see_running(struct stall_watch *watch, const struct task *task)
{
	watch->polled.is_running = true;
	if (!watch->idle_stack || watch->stretch.span.start)
		return;
	int64_t lead = watch->polled.lead;
	watch->stretch = (struct busy_stretch){ .span.start = watch->since - lead, .cpu = lead };
	watch->polled.waits = task_count_waits(task);
}

// The peek was torn, or met one of the few moments at which the thread runs.
static bool may_have_missed_wait(const struct stall_watch *watch)
{
	return watch->phase == PHASE_RUNNING &&
	       (watch->polled.was_quiet || !watch->polled.is_running);
}

int64_t stall_polls_gil_peek_due(const struct stall_watch *watch, int64_t now)
{
	return may_have_missed_wait(watch) ? now + RESUMING_CPU : NEVER;
}

void stall_polls_read(struct stall_watch *watch, const struct task *task, int64_t time,
		      const struct schedstat *stat)
{
	struct schedstat before = watch->polled.stat;
	watch->polled.stat = *stat;
	if (!before.slices) {
		watch->polled.blocked_from = watch->polled.gil_from = watch->since;
		watch->since = time;
		return;
	}
	struct interval interval = { .span = { watch->since, MAX(time, watch->since) },
				     .running = MAX(stat->running - before.running, 0),
				     .ready = MAX(stat->ready - before.ready, 0),
				     .slices = (int64_t)(stat->slices - before.slices),
				     .stops = watch->stopped_at ? 1 : 0 };
	int64_t elapsed = span_length(interval.span);
	interval.runnable = MIN(interval.running + interval.ready, elapsed);
	watch->since = interval.span.end;
	watch->stopped_at = 0;
	watch->polled.quick_stretches = 0;
	int64_t blocked_from = watch->polled.blocked_from;
	// After a long gap, a wait is taken to be short rather than called a stall by mistake.
	watch->polled.blocked_from = watch->since - MIN((elapsed - interval.runnable) / 2,
							watch->watching->accounting->period);
	bool is_repeat = may_have_missed_wait(watch) && elapsed < watch->watching->gil_interval &&
			 interval.running < RESUMING_CPU / 2;
	watch->polled.gil_from = is_repeat ? blocked_from : watch->polled.blocked_from;
	watch->polled.was_quiet = interval.slices && interval.running < elapsed / QUIET_SHARE;
	watch->polled.is_running = false;
	find_queued(watch, &interval);
	follow_wait(watch, &interval);
	follow_stretch(watch, task, &interval);
	if (interval.slices)
		watch->phase = PHASE_RUNNING;
}

void stall_polls_see(struct stall_watch *watch, const struct wait_sighting *sighting)
{
	if (watch->polled.stretch_has_lasted)
		stall_watch_end_stretch(watch, watch->since);
	watch->polled.stretch_has_lasted = false;
	watch->stretch = (struct busy_stretch){ 0 };
	stall_watch_see(watch, sighting,
			sighting->wait.kind == WAIT_GIL ? watch->polled.gil_from
							: watch->polled.blocked_from);
	if (watch->idle_stack)
		busy_habit_add(&watch->habit, watch->polled.quick_cpu,
			       watch->polled.quick_stretches);
	watch->polled.quick_stretches = 0;
}

void stall_polls_report_open(struct stall_watch *watch, int64_t starved)
{
	wait_stall_report(&watch->wait, watch->thread, true, &watch->watching->log);
	stall_watch_report_queued(watch, (struct span){ watch->since - starved, watch->since },
				  NULL, true);
	if (watch->polled.stretch_has_lasted)
		stall_watch_judge_stretch(watch, watch->since, true);
}
