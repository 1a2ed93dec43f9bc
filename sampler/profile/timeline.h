// A profile's charges with their times, thread by thread, in bounded memory.
#pragma once

#include "sampler/profile/track.h"

#define OTHER_THREADS 0 // The number of the thread that stands for those that are not kept.
#define OTHER_THREADS_NAME "[other threads]"
#define TIMELINE_MAX_ENDED 20000 // Threads. The charges of older ones go to OTHER_THREADS.
#define TIMELINE_MAX_GRAIN (6400 * MILLISECOND)

// How much a timeline keeps. With all zeros it keeps nothing, and costs nothing.
struct timeline_limits {
	int64_t length; // What is older is dropped. NEVER for no limit.
	size_t bytes; // Past this, the oldest is dropped,
	bool coarsens; // unless it helps to merge the charges of a stack that are close in time.
};

#define TIMELINE_RECENT ((struct timeline_limits){ 600 * SECOND, (size_t)32 << 20, false })
#define TIMELINE_WHOLE ((struct timeline_limits){ NEVER, (size_t)96 << 20, true })

// Zero-initialise it, and set the limits before the first charge.
struct timeline {
	struct timeline_limits limits;
	struct track *tracks; // A vector, sorted by the threads' numbers.
	struct span span; // What it covers. Charges may stick out of that.
	int64_t grain; // Once it has been coarsened, a charge may be off by this much.
	bool overflowed; // The bound on its bytes has made it drop the oldest.

	size_t added; // Charges, since it was last held to its limits.
	int64_t trimmed_at;
};

static inline bool timeline_is_kept(const struct timeline *timeline)
{
	return timeline->limits.bytes;
}

// For each batch: its charges, then the statuses of its threads, and then its end. The @thread of a
// charge is NULL for OTHER_THREADS.
void timeline_add(struct timeline *timeline, const struct thread_status *thread,
		  const struct charge *charge);
void timeline_set_thread(struct timeline *timeline, const struct thread_status *status);
void timeline_advance(struct timeline *timeline, int64_t now);

// After stack_table_fold(), and before the folded stacks are freed.
void timeline_replace_folded(struct timeline *timeline);

// Forget all so far.
void timeline_reset(struct timeline *timeline);

// A copy shares the packed charges. Any thread may read it; that of @timeline must release it.
struct timeline timeline_copy(const struct timeline *timeline);
void timeline_release(struct timeline *timeline);

// NULL if the thread has no time there.
struct track *timeline_find(const struct timeline *timeline, uint32_t thread);

size_t timeline_bytes(const struct timeline *timeline);
