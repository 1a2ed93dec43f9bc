#include "sampler/record/jitter.h"

#include "resolve/base/scoped.h"

// A change of the period drops half of one on average, and interrupts the thread's CPU.
#define SAMPLES_PER_CHANGE 16
#define MIN_TIME_PER_CHANGE (50 * MILLISECOND)
#define BUSY_SAMPLES 8 // A thread is busy if it has that many samples,
#define BUSY_PERIODS 400 // within this many periods.

// It avoids the period that was asked for, a round number at which loops are likely to run.
static int64_t draw_period(struct recording *recording, bool longer)
{
	int64_t period = recording->settings.period;
	int64_t change = recording_random(recording, period / 12, period / 3);
	return longer ? period + change : period - change;
}

int64_t jitter_period(struct recording *recording)
{
	return draw_period(recording, recording_random(recording, 0, 1));
}

static bool is_long_ago(const struct recording *recording, int64_t then, int64_t now)
{
	return now - then > BUSY_PERIODS * recording->settings.period;
}

void jitter_give_timer(struct recording *recording, struct recorded_thread *thread)
{
	struct thread_jitter *jitter = &thread->perf.jitter;
	if (jitter->timer)
		return;
	struct perf_extra timer = { .role = PERF_OWN_TIMER, .period = jitter_period(recording) };
	*jitter = (struct thread_jitter){
		.timer = perf_stream_add(recording->perf.stream, thread->task.tid, &timer),
		.sampled_at = clock_now(),
	};
}

static int64_t weigh_inherited(struct recording *recording, struct recorded_thread *thread,
			       const struct perf_record *sample)
{
	struct thread_jitter *jitter = &thread->perf.jitter;
	if (is_long_ago(recording, jitter->counted_from, sample->time)) {
		jitter->counted_from = sample->time;
		jitter->inherited_samples = 0;
	}
	if (++jitter->inherited_samples == BUSY_SAMPLES)
		recording_attend(recording, thread);
	return sample->origin.period;
}

int64_t jitter_weigh(struct recording *recording, struct recorded_thread *thread,
		     const struct perf_record *sample)
{
	struct thread_jitter *jitter = &thread->perf.jitter;
	if (jitter->timer && sample->origin.role != PERF_OWN_TIMER)
		return 0;
	if (sample->origin.inherited)
		return weigh_inherited(recording, thread, sample);
	jitter->sampled_at = sample->time;
	int64_t most = MAX(SAMPLES_PER_CHANGE * recording->settings.period, MIN_TIME_PER_CHANGE);
	int64_t samples = most / recording->settings.period;
	jitter->lag += sample->origin.period - recording->settings.period;
	jitter->lag = MAX(MIN(jitter->lag, most), -most);
	if (jitter->samples++ < samples)
		return sample->origin.period + jitter->dropped / samples;
	jitter->due = sample->origin;
	recording_attend(recording, thread);
	return sample->origin.period;
}

void jitter_apply(struct recording *recording, struct recorded_thread *thread, int64_t now)
{
	struct thread_jitter *jitter = &thread->perf.jitter;
	if (jitter->inherited_samples >= BUSY_SAMPLES)
		jitter_give_timer(recording, thread);
	struct perf_set *set = TAKE(jitter->due.set);
	// A timer that was restarted during a wait would be in step with the work that follows.
	if (!set || thread->ledger.account.phase == PHASE_BLOCKED)
		return;
	jitter->dropped = (now - jitter->sampled_at) % jitter->due.period;
	jitter->lag += jitter->dropped;
	jitter->samples = 0;
	perf_set_period(set, jitter->due.event, draw_period(recording, jitter->lag < 0));
}

void jitter_review(const struct recording *recording, struct recorded_thread *thread, int64_t now)
{
	struct thread_jitter *jitter = &thread->perf.jitter;
	if (is_long_ago(recording, jitter->sampled_at, now))
		perf_set_close(TAKE(jitter->timer));
}
