// What a batch says, with pointers in place of its numbers. Files are written from these, and read
// into them.
#pragma once

#include "sampler/profile/profile.h"
#include "sampler/record/stall_log.h"

// Zero-initialise it. It owns only its vectors.
struct interval {
	bool new_epoch;
	bool stacks_are_gone; // With that: a stack of an earlier one may have been freed.
	// At least those that have changed; in a new epoch, all that live.
	struct thread_status *threads;
	struct charge *charges;
	struct recorded_stall *stalls;
	struct task_summary *tasks;
	bool lists_tasks;
	struct recording_stats stats;
};

// For the observer of @profile. What it points to lasts as long as @batch.
struct interval interval_of_batch(const struct profile *profile, const struct batch *batch);

// Empty it, and keep its memory and its statistics.
void interval_clear(struct interval *interval);
void interval_release(struct interval *interval);
