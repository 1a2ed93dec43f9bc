// What a thread does with its time, in the few terms of a timeline's lanes and of stalls.
#pragma once

#include "sampler/record/stacks.h"

enum __attribute__((packed)) activity {
	ACTIVITY_RUNNING,
	ACTIVITY_QUEUED, // It waits for a CPU.
	ACTIVITY_LOCK,
	ACTIVITY_DISK,
	ACTIVITY_IDLE, // Any other wait, as for work, a timer or a peer.
};
#define ACTIVITY_COUNT (ACTIVITY_IDLE + 1)

// @wait may be NULL.
enum activity wait_activity(const struct wait *wait);

// Of the time in @stack. @on_cpu says whether its charge has any CPU time.
enum activity stack_activity(const struct stack *stack, bool on_cpu);
