#include "sampler/record/ticks.h"

#include <math.h>

#include "resolve/base/clock.h"

#define RELAXED_TICK (20 * MILLISECOND) // While perf tells us all that we need.
#define STALL_TICK (14 * MILLISECOND) // With its jitter, it still falls in any wait of 20 ms.
#define MIN_STALL_TICK MILLISECOND
#define ALERT_FOR (2 * SECOND) // After a thread has blocked, its next wait may be short.
#define MAX_MISSED_TICKS 64
#define TIME_SLICE (3 * MILLISECOND) // Slower ticks begin few of the turns on a crowded CPU.
#define MAX_GAP_PERIODS 3.5

static int64_t choose_period(const struct recording *recording, int64_t now)
{
	int64_t period = recording->settings.period;
	bool waits_matter =
		!recording->settings.cpu_only && now - recording->perf.blocked_at < ALERT_FOR;
	bool polled = !recording->perf.stream || !recording->perf.with_switches ||
		      arrlen(recording->table.active) || recording->table.uncovered;
	if (recording->settings.all && !recording->settings.sought_stalls)
		polled = arrlen(recording->table.active);
	if (waits_matter || polled)
		return period;
	return MAX(period, recording->stats.shortest_stall ? STALL_TICK : RELAXED_TICK);
}

// Those that we have missed are left out. To put them off would tie them to the target.
static int64_t jittered(struct recording *recording, int64_t last, int64_t now, int64_t period,
			int64_t jitter)
{
	int64_t next = MAX(last, now - MAX_MISSED_TICKS * period);
	do
		next += recording_random(recording, period - jitter, period + jitter);
	while (next < now + period / 8);
	return next;
}

// On a crowded CPU, a thread's turn often begins as we leave. Any least gap would miss its start.
static int64_t memoryless(struct recording *recording, int64_t last, int64_t now, int64_t period)
{
	int64_t mean = MAX(period - (now - last), period / 2);
	double draw = -log1p(-erand48(recording->random_state));
	return now + (int64_t)(MIN(draw, MAX_GAP_PERIODS) * (double)mean);
}

int64_t ticks_next(struct recording *recording, int64_t last, int64_t now)
{
	int64_t period = choose_period(recording, now);
	// perf knows how long each wait took, but only a peek shows what it was for. A wait for
	// the GIL needs two, and with their jitter two of these ticks fall in any that is sought.
	int64_t sought = recording->settings.sought_stalls;
	if (sought && recording->perf.stream && recording->perf.with_switches) {
		period = MIN(period, MAX(sought * 2 / 5, MIN_STALL_TICK));
		return jittered(recording, last, now, period, period / 4);
	}
	if (recording->stopping.any_crowded && period < TIME_SLICE)
		return memoryless(recording, last, now, period);
	// Where ticks are the samples, each must be able to fall anywhere in a loop of their
	// period.
	bool are_samples = !recording->perf.stream || recording->stopping.made;
	return jittered(recording, last, now, period, are_samples ? period / 2 : period / 4);
}
