// Adds up the time that may be in the wrong function, and says so when that passes 3 points.
#pragma once

#include "sampler/record/thread_table.h"

enum bias_cause {
	BIAS_KERNEL_HIDDEN,
	BIAS_SHORT_LIVES,
	BIAS_NOT_SAMPLED,
	BIAS_SHORT_WAITS,
	BIAS_FREQUENT_WAITS,
	BIAS_SHORT_RUNS,
	BIAS_SHORT_SLEEPS,
	BIAS_UNLIKE_SLEEPS,
	BIAS_LOST_RECORDS,
	BIAS_CAUSES
};

// Zero-initialise it.
struct bias {
	int64_t misplaced[BIAS_CAUSES];
	int64_t total; // Without threads that sleep through a batch: they would dilute any error.
	int64_t reviewed_at;
};

// Take in the charges of a batch. Returns "reason; remedy" for the recording so far, or NULL.
const char *bias_review(struct bias *bias, const struct thread_table *table, bool with_perf,
			int64_t now);
