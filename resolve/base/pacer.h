// Keeps a costly activity to a share of our time.
#pragma once

#include <sys/param.h>

#include "resolve/base/clock.h"

// What an activity may cost. Each field but the first may be 0.
struct pace {
	int64_t share; // It takes one part in this many of our time.
	int64_t burst; // After a rest, it may cost this much before it has to wait.
	int64_t min_gap, max_gap; // Between two runs, whatever they cost.
};

// For reading a table of the whole machine's, such as its sockets.
#define PACE_OF_TABLES ((struct pace){ .share = 20, .burst = 200 * MILLISECOND })

// Zero-initialise it.
struct pacer {
	int64_t ran_at; // When the last run ended.
	int64_t due_at;
};

static inline bool pacer_is_due(const struct pacer *pacer, int64_t now)
{
	return now >= pacer->due_at;
}

// Pay for a run that has just ended. With @cost in CPU time, a preemption delays no later run.
static inline void pacer_charge(struct pacer *pacer, struct pace pace, int64_t cost)
{
	int64_t now = pacer->ran_at = clock_now();
	int64_t paid_until = MIN(MAX(pacer->due_at, now - pace.share * pace.burst), now);
	pacer->due_at =
		paid_until + MIN(MAX(pace.share * cost, pace.min_gap), pace.max_gap ?: NEVER);
}
