// Where a recording is among its periods. It belongs to periods.c.
#pragma once

#include "sampler/record/batch.h"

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
