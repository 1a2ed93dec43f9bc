// What a profile does not keep: the last seconds' charges, and each thread's recent CPU use.
#pragma once

#include "resolve/base/clock.h"
#include "sampler/profile/profile.h"

#define RECENT_SECONDS 10
#define STRIP_SECONDS 60
#define STRIP_UNBORN (-1)

// Zero-initialise it.
struct history {
	struct past_batch *batches; // A vector, oldest first.
	struct past_load *loads; // A hash map, by thread.
	int64_t covered[STRIP_SECONDS]; // How much time went into each slot of the loads.
	int64_t elapsed; // As of the last batch.
	int64_t reset_at;
};

// A thread's percentage of a CPU in each second, newest first.
struct strip {
	int8_t percent[STRIP_SECONDS];
};

// @context is the history, so that this can be a session's on_batch.
void history_add(void *context, const struct profile *profile);

// Drop all time so far, also from @profile, whose totals stay for the closing line.
void history_reset(struct history *history, struct profile *profile);

// Append the recent charges to the vector @charges. Returns how long they took.
int64_t history_list_recent(const struct history *history, struct charge **charges);

// Samples for each second of a thread's time, of late; 0 if it is too early to tell.
double history_rate(const struct history *history);

struct strip history_strip(const struct history *history, uint32_t thread);
void history_release(struct history *history);
