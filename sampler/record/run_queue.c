#include "sampler/record/run_queue.h"

#include "resolve/base/scoped.h"

#define NOTABLE_SHARE 100 // Less than one part in this many of a thread's time is left alone.
#define MIN_AT_STAKE (2 * MILLISECOND)
#define WINDOW SECOND
#define SAMPLES_PER_STRIDE 8 // Then the stride changes, so that it fits no pattern of switches.
#define SAMPLES_ALLOWED 24 // On each CPU, until we adjust. More could overflow a ring.
#define USUAL_INTERVAL (2 * MILLISECOND) // Of CPU time, between samples.
#define MAX_SAMPLES_PER_PERIOD 5

static bool is_notable(const struct recorded_thread *thread, int64_t now)
{
	const struct thread_queueing *queueing = &thread->perf.queueing;
	int64_t window = now - MAX(queueing->window_start, thread->perf.covered_at);
	return queueing->at_stake > MAX(window / NOTABLE_SHARE, MIN_AT_STAKE);
}

void run_queue_switch(struct recording *recording, struct recorded_thread *thread, int64_t time,
		      enum phase phase)
{
	struct thread_queueing *queueing = &thread->perf.queueing;
	enum phase before = thread->ledger.account.phase;
	if (phase != PHASE_RUNNING) {
		queueing->switches++;
		queueing->left_at = time;
		return;
	}
	queueing->woke |= before != PHASE_PREEMPTED;
	if (before == PHASE_PREEMPTED) {
		int64_t waited = time - MAX(queueing->left_at, thread->perf.covered_at);
		queueing->explained += waited;
		queueing->at_stake += queueing->left_at ? waited : 0;
	} else if (switch_ledger_mixes_waits(&thread->ledger.switched)) {
		queueing->at_stake += MIXED_UP_TIME;
	} else {
		return;
	}
	if (!queueing->set && !queueing->refused && is_notable(thread, time))
		recording_attend(recording, thread);
}

void run_queue_sample(struct recording *recording, struct recorded_thread *thread,
		      const struct stack *stack)
{
	if (!thread->ledger.is_polled)
		switch_ledger_leave(&thread->ledger.switched, stack);
	if (++thread->perf.queueing.samples >= SAMPLES_PER_STRIDE)
		recording_attend(recording, thread);
}

// How many switches go to a sample.
static int64_t choose_stride(struct recording *recording, struct recorded_thread *thread)
{
	struct thread_queueing *queueing = &thread->perf.queueing;
	int64_t cpu = MAX(thread->perf.cpu_time - queueing->cpu_time, 1);
	int64_t period = recording->settings.period;
	int64_t interval = MIN(MAX(USUAL_INTERVAL, period / MAX_SAMPLES_PER_PERIOD), period);
	int64_t stride = queueing->switches * interval / cpu;
	queueing->cpu_time = thread->perf.cpu_time;
	queueing->switches = queueing->samples = 0;
	// An even stride would see only one of two places that take turns.
	return recording_random(recording, stride / 2, stride * 3 / 2 + 1) | 1;
}

void run_queue_apply(struct recording *recording, struct recorded_thread *thread, int64_t now)
{
	struct thread_queueing *queueing = &thread->perf.queueing;
	if (queueing->set && queueing->samples >= SAMPLES_PER_STRIDE) {
		perf_set_period(queueing->set, 0, choose_stride(recording, thread));
	} else if (!queueing->set && !queueing->refused && is_notable(thread, now)) {
		struct perf_extra switches = { .role = PERF_SWITCH_OUT,
					       .period = choose_stride(recording, thread) };
		// On a crowded machine, these would be many times as many as the ordinary samples.
		if (!recording->settings.cpu_only && !recording->table.kernel_hidden &&
		    !recording->settings.all)
			queueing->set = perf_stream_add(recording->perf.stream, thread->task.tid,
							&switches);
		queueing->refused = !queueing->set;
	}
	if (queueing->set)
		perf_set_allow(queueing->set, SAMPLES_ALLOWED);
}

static void stop_sampling(struct recorded_thread *thread)
{
	perf_set_close(TAKE(thread->perf.queueing.set));
	if (!thread->ledger.is_polled)
		switch_ledger_forget_leaves(&thread->ledger.switched);
}

static void read_wake_delay(struct recorded_thread *thread, int64_t now)
{
	struct thread_queueing *queueing = &thread->perf.queueing;
	struct schedstat stat;
	if (!task_read_schedstat(&thread->task, &stat))
		return;
	int64_t delay = stat.ready - queueing->explained;
	int64_t interval = now - MAX(queueing->reviewed_at, thread->perf.covered_at);
	if (!queueing->lost && delay > interval / NOTABLE_SHARE)
		switch_ledger_wake_delay(&thread->ledger.switched, delay);
	queueing->explained = stat.ready;
	queueing->woke = queueing->lost = false;
}

void run_queue_review(struct recorded_thread *thread, int64_t now)
{
	struct thread_queueing *queueing = &thread->perf.queueing;
	if (queueing->woke && thread->selected && !thread->ledger.is_polled)
		read_wake_delay(thread, now);
	queueing->reviewed_at = now;
	if (now - queueing->window_start < WINDOW ||
	    thread->ledger.account.phase == PHASE_PREEMPTED)
		return;
	if (queueing->set && !is_notable(thread, now))
		stop_sampling(thread);
	queueing->window_start = now;
	queueing->at_stake = 0;
	queueing->refused = false;
}

void run_queue_lose(struct recorded_thread *thread)
{
	thread->perf.queueing.lost = true;
	// Lost samples have used up some of what was allowed.
	stop_sampling(thread);
}
