// What the Timeline view says of its selection.
#pragma once

#include "sampler/profile/lanes.h"
#include "ui/live/terminal/pen.h"

// What a lane holds in one column.
struct lane_details {
	struct span span;
	int64_t times[ACTIVITY_COUNT];
	enum activity activity; // The one that is drawn.
	const struct stack *stack; // The heaviest of that, or NULL.
};

struct lane_details lane_details_count(const struct lane *lane, struct span cell, int column);

// Whether the thread of that number is the lane's, or a member of its pool.
bool lane_has_thread(const struct lane *lane, uint32_t thread);

// The caller frees each text. The name is such as "worker-3", or "worker-* ×8" for a pool.
char *lane_describe_name(const struct lane *lane);
char *lane_describe(const struct lane *lane, const struct lane_details *details,
		    const struct profile_snapshot *snapshot);

// If not all of it fits in @area, what its row says is left out.
char *stall_describe(const struct stall *stall, const struct recording_stats *stats,
		     struct area area);
