#include "sampler/record/stall_switches.h"

#define FIRST_RETRY MILLISECOND // HotSpot's first timeout for a monitor,
#define RETRY_GROWTH 8 // and how much longer each next one is.
#define PROMPT_READING (30 * MILLISECOND)
#define CONVOY_HANDOVERS 3 // Between two sightings: more than losing the GIL once takes.
#define CONVOY_GAP (50 * MILLISECOND)

static void end_wait_if_left(struct stall_watch *watch, int64_t time)
{
	int64_t running = watch->phase == PHASE_RUNNING ? time - watch->since : 0;
	// Within a call for the disk, the kernel has work to do between two sleeps.
	int64_t limit = watch->wait.last.wait.kind == WAIT_DISK
				? watch->watching->accounting->period
				: RESUMING_CPU;
	if (watch->has_woken && watch->cpu_since_wait + running > limit)
		stall_watch_end_wait(watch);
}

// A thread that gets the GIL back at each timeout sleeps just like one that does not.
static void note_convoy(struct stall_watch *watch, const struct wait_sighting *sighting)
{
	if (sighting->wait.kind != WAIT_GIL)
		return;
	watch->exact.in_convoy =
		sighting->time - watch->exact.gil_seen_at < CONVOY_GAP &&
		sighting->progress.count - watch->exact.handovers >= CONVOY_HANDOVERS;
	watch->exact.gil_seen_at = sighting->time;
	watch->exact.handovers = sighting->progress.count;
}

// The sleep that has been seen may not be the first of its wait.
static int64_t start_of(const struct stall_watch *watch, const struct wait_sighting *sighting)
{
	if (sighting->wait.kind == WAIT_GIL)
		return watch->exact.timeouts_since && !watch->exact.in_convoy
			       ? watch->exact.timeouts_since
			       : watch->since;
	int64_t timeout = sighting->progress.deadline - watch->since;
	int64_t expected = RETRY_GROWTH * watch->exact.last_retry;
	bool is_retry =
		sighting->progress.deadline && timeout > expected / 2 && timeout <= expected;
	return is_retry ? watch->exact.retries_since : watch->since;
}

void stall_switches_catch_up(struct stall_watch *watch, int64_t time)
{
	struct wait_sighting *sighting = &watch->sighting;
	end_wait_if_left(watch, time);
	if (!sighting->stack || sighting->time > time)
		return;
	if (sighting->time >= watch->since && !watch->exact.is_held &&
	    (watch->phase == PHASE_BLOCKED || watch->phase == PHASE_UNKNOWN)) {
		sighting->has_resumed |= watch->exact.was_held;
		note_convoy(watch, sighting);
		bool begins = stall_watch_see(watch, sighting, start_of(watch, sighting));
		if (begins && sighting->wait.kind == WAIT_GIL)
			watch->wait.only_sleep = (struct span){ watch->since, NEVER };
		watch->exact.seen_at = sighting->time;
	}
	sighting->stack = NULL;
}

static void note_wake_up(struct stall_watch *watch, int64_t time)
{
	struct wake_delays *delays = &watch->exact.delays;
	struct span unseen = { MAX(watch->since, watch->exact.seen_at), time };
	delays->most_delayed += span_length(unseen);
	delays->blocked += time - MAX(watch->since, delays->read_at);
	if (span_length(unseen) < watch->watching->log.shortest ||
	    span_length(unseen) <= span_length(delays->longest_wait))
		return;
	delays->longest_wait = unseen;
	delays->wait_start = MAX(watch->since, delays->read_at);
	delays->was_stall = watch->wait.last.stack;
	delays->wait_stack = watch->exact.seen_at ? watch->idle_stack : NULL;
}

// A wait for the GIL begins with sleeps that are too short to be sure of a peek.
static void note_gil_timeout(struct stall_watch *watch, int64_t length, bool is_early,
			     bool is_stopped)
{
	int64_t interval = watch->watching->gil_interval;
	// After our stop, it sleeps for the rest.
	watch->exact.detained = is_early && is_stopped ? watch->exact.detained + length : 0;
	if (watch->exact.seen_at || (is_early && !is_stopped) || length >= 2 * interval)
		watch->exact.timeouts_since = 0;
}

// So does a wait for a monitor.
static void note_monitor_timeout(struct stall_watch *watch, int64_t length)
{
	int64_t retry = length >= FIRST_RETRY ? FIRST_RETRY : 0;
	while (retry && length >= RETRY_GROWTH * retry)
		retry *= RETRY_GROWTH;
	if (retry != RETRY_GROWTH * watch->exact.last_retry)
		watch->exact.retries_since = watch->since;
	watch->exact.last_retry = retry;
}

// Whether the thread, which has woken at @time, may be about to go back to its wait.
static bool may_resume(const struct stall_watch *watch, int64_t time, bool is_early)
{
	const struct wait_sighting *last = &watch->wait.last;
	// Its timeout runs from before the switch.
	if (last->wait.kind == WAIT_GIL)
		return !is_early || time - MAX(watch->exact.woke_at, watch->wait.span.start) >=
					    watch->watching->gil_interval;
	if (last->progress.deadline)
		return time >= last->progress.deadline &&
		       (watch->exact.seen_at || watch->exact.retries_since < watch->since);
	return last->progress.has_count;
}

static void end_real_wait(struct stall_watch *watch, int64_t time)
{
	const struct stall_watching *watching = watch->watching;
	int64_t length = time - watch->since;
	// A stop that meets a thread on its way to a CPU has not ended the wait.
	bool is_stopped = watch->stopped_at && time >= watch->stopped_at &&
			  watch->since >= watch->runnable_after;
	bool is_early = length + watch->exact.detained < watching->gil_interval;
	note_gil_timeout(watch, length, is_early, is_stopped);
	note_monitor_timeout(watch, length);
	if (watch->wait.last.stack) {
		// A short sleep that was not seen is the next part of the wait, but for the disk's.
		int64_t longest_unseen =
			2 * MAX(watching->gil_interval, watching->accounting->period);
		enum wait_kind kind = watch->wait.last.wait.kind;
		bool may_be_another =
			kind == WAIT_DISK || (kind == WAIT_GIL && watch->exact.in_convoy);
		if (!watch->has_woken || (!may_be_another && length < longest_unseen))
			watch->wait.span.end = time;
		watch->wait.only_sleep.end = MIN(watch->wait.only_sleep.end, time);
		watch->has_woken = true;
		if (!is_stopped && !may_resume(watch, time, is_early))
			stall_watch_end_wait(watch);
	}
	watch->exact.woke_at = time;
	watch->cpu_since_wait = 0;
	watch->exact.was_held = false;
	busy_habit_pass(&watch->habit, length, 0);
	// After a wait for a lock, it may be some time before a peek hits an idle one again.
	bool may_have_idled =
		watch->habit.count && !watch->exact.seen_at && !watch->wait.last.stack;
	if ((watch->idle_stack || may_have_idled) && !is_stopped)
		watch->stretch = (struct busy_stretch){ .span.start = time };
}

static void arrive(struct stall_watch *watch, int64_t time)
{
	// A long time off the CPU must not make a timeout of any short wait that follows.
	if (watch->phase == PHASE_PREEMPTED || watch->exact.is_held)
		watch->exact.detained +=
			MIN(time - watch->since, watch->watching->gil_interval / 4);
	if (watch->phase == PHASE_PREEMPTED) {
		watch->exact.delays.preempted += time - watch->since;
		stall_watch_report_queued(watch, (struct span){ watch->since, time },
					  watch->exact.left_stack, false);
	} else if (watch->phase != PHASE_RUNNING) {
		note_wake_up(watch, time);
		if (!watch->exact.is_held)
			end_real_wait(watch, time);
	}
	watch->exact.was_held |= watch->exact.is_held && watch->has_woken;
	watch->exact.is_held = false;
	watch->exact.left_stack = NULL;
}

static void leave(struct stall_watch *watch, int64_t time, enum phase phase)
{
	int64_t cpu = watch->phase == PHASE_RUNNING ? time - watch->since : 0;
	watch->stretch.cpu += cpu;
	watch->stretch.preemptions += phase == PHASE_PREEMPTED;
	watch->cpu_since_wait += cpu;
	watch->exact.seen_at = 0;
	if (cpu > RESUMING_CPU)
		watch->exact.detained = 0;
	if (phase != PHASE_BLOCKED)
		return;
	watch->exact.is_held = watch->stopped_at && time >= watch->stopped_at;
	if (watch->exact.is_held) {
		watch->stopped_at = 0;
		return;
	}
	watch->exact.slept_at = time;
	stall_watch_end_stretch(watch, time);
	watch->running_stack = NULL;
	if (!watch->exact.timeouts_since || watch->cpu_since_wait > RESUMING_CPU)
		watch->exact.timeouts_since = time;
	if (watch->cpu_since_wait > RESUMING_CPU)
		watch->exact.last_retry = 0;
}

void stall_switches_switch(struct stall_watch *watch, int64_t time, enum phase phase)
{
	time = MAX(time, watch->since);
	stall_switches_catch_up(watch, time);
	if (phase == PHASE_RUNNING)
		arrive(watch, time);
	else
		leave(watch, time, phase);
	watch->phase = phase;
	watch->since = time;
}

int64_t stall_switches_gil_peek_due(const struct stall_watch *watch, int64_t now)
{
	int64_t interval = watch->watching->gil_interval;
	int64_t timeout = watch->exact.slept_at + interval;
	if (watch->sighting.stack || watch->exact.in_convoy || now >= timeout + interval)
		return NEVER;
	bool was_seen_once = watch->wait.only_sleep.end;
	bool is_at_timeout =
		(watch->phase == PHASE_BLOCKED ? now : watch->exact.woke_at) >= timeout;
	return was_seen_once || (is_at_timeout && !watch->exact.seen_at)
		       ? MAX(now, timeout) + RESUMING_CPU
		       : NEVER;
}

bool stall_switches_want_reading(const struct stall_watch *watch)
{
	return watch->exact.delays.longest_wait.end;
}

// The holder of a lock had let go of it by the time that the waiter was woken.
static void end_tenure(const struct stall_watch *watch, struct span delay)
{
	vec_each(stall, watch->watching->log.stalls) {
		if (stall->thread == watch->thread && stall->span.end == delay.end &&
		    stall->held.start < delay.start)
			stall->held.end = MIN(stall->held.end, delay.start);
	}
}

struct span stall_switches_read(struct stall_watch *watch, int64_t time,
				const struct schedstat *stat)
{
	struct wake_delays *delays = &watch->exact.delays;
	// The present phase may have ended since the records were read, and be in the counter.
	if (watch->phase == PHASE_PREEMPTED || delays->read_at > watch->since)
		return (struct span){ 0 };
	struct span wait = delays->longest_wait;
	int64_t delay = stat->ready - delays->ready - delays->preempted;
	// So may a later one, if the delay is more than the recorded waits can have had.
	if (delays->read_at && !wait.end && delay > delays->most_delayed + MILLISECOND)
		return (struct span){ 0 };
	// Over a longer time, the delays of its other waits could add up to a stall.
	if (delays->read_at < delays->wait_start - PROMPT_READING ||
	    time > wait.end + PROMPT_READING)
		delay -= delays->blocked - (wait.end - delays->wait_start);
	struct span stall = { MAX(wait.end - delay, wait.start), wait.end };
	bool found = delays->read_at && span_length(stall) >= watch->watching->log.shortest;
	if (delays->read_at && delays->was_stall)
		end_tenure(watch, stall);
	else if (found)
		stall_log_add(&watch->watching->log,
			      &(struct recorded_stall){
				      watch->thread, ACTIVITY_QUEUED, .span = stall,
				      .stack = stacks_queued(watch->watching->accounting->stacks,
							     delays->wait_stack) });
	*delays = (struct wake_delays){ .read_at = time, .ready = stat->ready };
	return found ? stall : (struct span){ 0 };
}

void stall_switches_report_open(struct stall_watch *watch, int64_t now, int64_t woken_by)
{
	if (watch->wait.last.stack && watch->phase == PHASE_BLOCKED && !watch->has_woken)
		watch->wait.span.end = now;
	wait_stall_report(&watch->wait, watch->thread, true, &watch->watching->log);
	if (watch->phase == PHASE_PREEMPTED)
		stall_watch_report_queued(watch, (struct span){ watch->since, now },
					  watch->exact.left_stack, true);
	else if (watch->phase == PHASE_BLOCKED && woken_by > watch->since)
		stall_watch_report_queued(watch, (struct span){ woken_by, now },
					  watch->exact.seen_at ? watch->idle_stack : NULL, true);
	int64_t running = watch->phase == PHASE_RUNNING ? now - watch->since : 0;
	watch->stretch.cpu += running;
	stall_watch_judge_stretch(watch, now, true);
	watch->stretch.cpu -= running;
}
