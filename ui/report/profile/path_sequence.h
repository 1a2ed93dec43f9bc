/*
 * A tally's time as a sequence of paths, in order of time.
 *
 * The weights add up to the tally's. Time that is older than the timeline comes first.
 */
#pragma once

#include "ui/report/profile/path_index.h"

#define SEQUENCE_STEPS 100
#define SEQUENCE_MAX_CHARGES 500000

/**
 * Both return a vector, which the caller frees. @thread is NULL for the other threads.
 *
 * One thread's slices follow each other. Several threads have no such order, so their time is
 * summed in SEQUENCE_STEPS steps. So is one thread's, if the sequences would be too long.
 */
struct path_share *sequence_of_all(const struct path_index *index);
struct path_share *sequence_of_thread(const struct path_index *index,
				      const struct thread_time *thread, bool in_steps);

// Whether the tally's part of the timeline has more than about SEQUENCE_MAX_CHARGES.
bool sequence_is_too_long(const struct tally *tally);
