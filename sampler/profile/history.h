// The charges of the last seconds, batch by batch.
#pragma once

#include "sampler/record/batch.h"

#define RECENT_SECONDS 10

struct past_batch {
	int64_t start; // Counted from the start of the recording.
	uint64_t samples; // Since the start of the recording.
	int64_t thread_time;
	struct charge *charges; // A vector.
	uint64_t *by_thread; // A sorted vector of each one's thread and index, once it is needed.
};

// Append a batch to the vector @history, and drop what is no longer recent. Takes @charges.
void history_add(struct past_batch **history, int64_t start, const struct recording_stats *stats,
		 struct charge *charges);

// Append the charges of one @thread to the vector @ret.
void history_find(struct past_batch *batch, uint32_t thread, const struct charge ***ret);

// Samples for each second of a thread's time, of late; 0 if it is too early to tell.
double history_rate(const struct past_batch *history, int64_t elapsed);

void history_release(struct past_batch **history);
