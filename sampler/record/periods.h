/*
 * Cuts a recording into periods of one length, each of which is a recording of its own: its first
 * batch begins an epoch, and its times and counts start from zero.
 */
#pragma once

#include "sampler/record/recording.h"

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
