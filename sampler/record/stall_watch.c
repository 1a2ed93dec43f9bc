#include "sampler/record/stall_watch.h"

// With less CPU time than this part of the shortest stall, it only waited for a CPU.
#define BUSY_SHARE 4
#define LEAVING_CPU (500 * MICROSECOND) // A sample this early may be on the way out of the wait.

void stall_watch_open(struct stall_watch *watch, struct stall_watching *watching, uint32_t thread,
		      int64_t now, bool is_exact)
{
	memset(watch, 0, sizeof(*watch));
	watch->watching = watching;
	watch->thread = thread;
	watch->is_exact = is_exact;
	watch->since = now;
}

void stall_watch_close(struct stall_watch *watch)
{
	if (watch->watching && (watch->has_woken || !watch->is_exact))
		stall_watch_end_wait(watch);
	memset(watch, 0, sizeof(*watch));
}

void stall_watch_end_wait(struct stall_watch *watch)
{
	if (!watch->wait.last.stack)
		return;
	wait_stall_report(&watch->wait, watch->thread, false, &watch->watching->log);
	watch->wait = (struct wait_stall){ 0 };
	watch->has_woken = false;
}

static bool continues_wait(const struct stall_watch *watch, const struct wait_sighting *sighting)
{
	const struct wait_stall *wait = &watch->wait;
	if (!wait_stall_matches(wait, sighting))
		return false;
	if (sighting->wait.kind == WAIT_GIL)
		return !wait_stall_may_have_had_gil(wait, sighting, watch->watching->gil_interval);
	if (wait->last.progress.deadline && sighting->time >= wait->last.progress.deadline)
		return true;
	return !watch->has_woken || sighting->has_resumed ||
	       (sighting->progress.has_count &&
		sighting->progress.count == wait->last.progress.count &&
		sighting->wait.object == wait->last.wait.object);
}

bool stall_watch_see(struct stall_watch *watch, const struct wait_sighting *sighting, int64_t start)
{
	bool is_idle = wait_activity(&sighting->wait) == ACTIVITY_IDLE;
	bool continues = continues_wait(watch, sighting);
	if (continues) {
		wait_stall_see(&watch->wait, sighting);
	} else {
		start = MAX(start, watch->wait.span.end);
		// It has had the GIL at some time since it was last seen.
		if (sighting->wait.kind == WAIT_GIL && wait_stall_matches(&watch->wait, sighting))
			watch->wait.span.end = watch->wait.last.time;
		stall_watch_end_wait(watch);
		if (!is_idle)
			wait_stall_begin(&watch->wait, start, sighting);
	}
	watch->phase = PHASE_BLOCKED;
	watch->has_woken = false;
	watch->cpu_since_wait = 0;
	watch->running_stack = NULL;
	watch->idle_stack = is_idle ? sighting->stack : NULL;
	return !continues;
}

void stall_watch_judge_stretch(struct stall_watch *watch, int64_t end, bool is_open)
{
	struct busy_stretch *stretch = &watch->stretch;
	struct stall_watching *watching = watch->watching;
	stretch->span.end = end;
	if (!stretch->span.start || span_length(stretch->span) < watching->log.shortest ||
	    stretch->cpu < watching->log.shortest / BUSY_SHARE ||
	    !busy_stretch_is_stall(stretch, &watch->habit))
		return;
	const struct stack *stack = watch->running_stack ?: watching->accounting->cpu_unsampled;
	stall_log_add(&watching->log,
		      &(struct recorded_stall){ watch->thread, ACTIVITY_RUNNING, is_open,
						stretch->span, .stack = stack });
}

void stall_watch_end_stretch(struct stall_watch *watch, int64_t end)
{
	if (!watch->stretch.span.start)
		return;
	stall_watch_judge_stretch(watch, end, false);
	int64_t length = span_length(watch->stretch.span);
	busy_habit_add(&watch->habit, watch->stretch.cpu, 1);
	busy_habit_pass(&watch->habit, length, length);
	watch->stretch = (struct busy_stretch){ 0 };
}

void stall_watch_report_queued(struct stall_watch *watch, struct span span,
			       const struct stack *left, bool is_open)
{
	struct stall_watching *watching = watch->watching;
	// The end of a wait for a lock includes the wait for a CPU, as it does for the program.
	if (span_length(span) < watching->log.shortest ||
	    (watch->wait.last.stack && !watch->has_woken))
		return;
	const struct stack *stack = left || !watch->running_stack
					    ? stacks_queued(watching->accounting->stacks, left)
					    : watch->running_stack;
	stall_log_add(&watching->log, &(struct recorded_stall){ watch->thread, ACTIVITY_QUEUED,
								is_open, span, .stack = stack });
}

void stall_watch_sample(struct stall_watch *watch, int64_t time, const struct stack *stack)
{
	// It has come back to its wait, and has found more work there.
	if (watch->is_exact && watch->idle_stack && watch->stretch.span.start &&
	    watch->stretch.cpu + time - watch->since > LEAVING_CPU &&
	    stacks_have_same_sites(stack, watch->idle_stack)) {
		watch->stretch.cpu += time - watch->since;
		stall_watch_end_stretch(watch, time);
	}
	if (stack->kind != STACK_LABEL)
		watch->running_stack = stack;
}
