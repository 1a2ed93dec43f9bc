/*
 * Cuts a recording into periods of one length, each of which is a recording of its own: its first
 * batch begins an epoch, and its times and counts start from zero.
 */
#pragma once

#include "sampler/record/batch.h"

struct recording;

// Zero-initialise it. Times count from the start of the whole recording.
struct periods {
	int64_t start; // Of the current one.
	int64_t clock_step; // By how much the time of day had been changed by then.
	struct period_counts {
		int64_t at;
		uint64_t samples, lost;
	} before, latest; // At its start, and in the latest batch.
	size_t processes_before, carried_processes; // At its start: those so far, and those alive.
	int64_t epoch_start; // That of the last period that began with an epoch of the recorder.
	struct batch *closing; // A vector of last batches, which go before the one that is made.
};

// Whether to put the next batch off: a period has ended, but its last time has no stack yet.
bool periods_await_charges(const struct recording *recording, int64_t now);

// Whether the recorder's tables should now start afresh, as a new period has. True only once.
bool periods_want_epoch(struct periods *periods);

/**
 * Before a batch is encoded: move the charges and stalls of periods that have ended to closing
 * batches. Then set the encoder's origin, and make @stats those of the current period.
 */
void periods_cut(struct recording *recording, const struct thread_status *threads,
		 struct recording_stats *stats);
