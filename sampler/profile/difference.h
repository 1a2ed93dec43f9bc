// What changed between two recordings. Functions are matched by name and module.
#pragma once

#include "sampler/profile/tally.h"

enum side {
	SIDE_BEFORE,
	SIDE_AFTER
};
#define SIDE_COUNT 2

// The time of one thing in both recordings.
struct change {
	int64_t time[SIDE_COUNT];
	double rate[SIDE_COUNT]; // Seconds for each second recorded.
	double share[SIDE_COUNT]; // Of all the time in its recording, from 0 to 1.
	double noise; // The rates may differ by this much by chance.
	bool is_significant; // They differ by more.
};

struct function_change {
	const char *name,
		*module; // As the target has them, so escape them. A label's module is "".
	const char *file; // NULL if it is not known.
	bool is_kernel;
	struct change self, total;
};

// A function under one chain of callers.
struct node_change {
	const struct function_change *function;
	uint32_t depth; // 0 for an outermost function.
	struct change self, total;
};

struct compared_recording {
	const char *name; // Of its file.
	struct recording_stats stats; // With the length that was recorded, as @elapsed.
	const char *too_short; // A warning, or NULL.
};

struct difference {
	struct compared_recording recordings[SIDE_COUNT];
	bool cpu_only;
	struct change whole; // Of all the time.
	struct function_change *functions; // A vector, with the largest change in self time first.
	// A vector, if it was asked for: each node, and then its callees in alphabetical order.
	struct node_change *nodes;
};

static inline double change_of_rate(const struct change *change)
{
	return change->rate[SIDE_AFTER] - change->rate[SIDE_BEFORE];
}

struct difference_request {
	const char *names[SIDE_COUNT];
	struct profile_snapshot *snapshots[SIDE_COUNT]; // Each with a timeline.
	bool cpu_only;
	bool with_nodes; // The frames are then those of a flame graph, with the C library's own.
};

// The result points to the names and into the snapshots' profiles.
struct difference difference_compute(const struct difference_request *request);
void difference_release(struct difference *difference);
