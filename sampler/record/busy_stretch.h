// A thread's time between two waits, and whether it is far longer than that thread's habit.
#pragma once

#include "sampler/record/stall_log.h"

#define STRETCH_OCTAVES 24

// All zeros is none.
struct busy_stretch {
	struct span span; // Its end is set when it is judged.
	int64_t cpu;
	int64_t preemptions;
};

// Zero-initialise it.
struct busy_habit {
	uint16_t stretches[STRETCH_OCTAVES]; // Recent ones, by their CPU time.
	unsigned count;
	int64_t busy, elapsed; // Of late.
};

// The thread has made @count stretches, of @cpu time each.
void busy_habit_add(struct busy_habit *habit, int64_t cpu, unsigned count);

// Of the time that has @elapsed, it was runnable for @busy.
void busy_habit_pass(struct busy_habit *habit, int64_t elapsed, int64_t busy);

bool busy_stretch_is_stall(const struct busy_stretch *stretch, const struct busy_habit *habit);
