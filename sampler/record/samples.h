// Turns perf's samples into stacks, and hands each to the part that it is for.
#pragma once

#include "sampler/record/recording.h"

void samples_take(struct recording *recording, struct recorded_thread *thread,
		  const struct perf_record *sample);

// Bring the thread's total of CPU time up to @time, before its ledger is told of a record.
void samples_count_cpu(struct recorded_thread *thread, int64_t time);

// Samples were lost or cut short. If the rings are smaller than they should be, warn of that.
void samples_name_ring_limit(struct recording *recording);
