// The stalls that the recorder has found since its last batch.
#pragma once

#include "resolve/base/containers.h"
#include "sampler/record/activity.h"
#include "sampler/record/span.h"

#define USUAL_SHORTEST_STALL (10 * MILLISECOND)

// As struct batch_stall, but with pointers, and by CLOCK_MONOTONIC.
struct recorded_stall {
	uint32_t thread;
	enum activity kind;
	bool is_open;
	struct span span;
	const struct stack *stack;
	struct wait wait;
	uint32_t holder;
	struct span held;
	bool is_cut;
	int64_t earlier, held_earlier; // Only in files.
};

struct stall_log {
	int64_t shortest; // 0 if no stalls are sought.
	struct recorded_stall *stalls; // A vector.
};

static inline void stall_log_add(struct stall_log *log, const struct recorded_stall *stall)
{
	if (span_length(stall->span) >= log->shortest)
		arrput(log->stalls, *stall);
}
