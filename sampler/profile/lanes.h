// What each thread and pool did in each column of a viewport.
#pragma once

#include "sampler/profile/query.h"

#define CELL_FULL 200

// Each activity's part of a column's time. A pool has the largest of its members' for each.
struct cell {
	uint8_t parts[ACTIVITY_COUNT];
};

// That of a pool is followed by those of its members.
struct lane {
	const struct track *track; // For a pool, its first member's.
	size_t members; // 0 unless it is a pool's.
	bool is_member;
	struct cell *cells; // One for each column.
};

struct lanes {
	struct viewport viewport; // Fitted.
	struct lane *all; // A vector, by process, with those that are nearly always idle last.
	const struct stall *
		*stalls; // A vector of those that reach into the viewport, longest first.
};

// Of the threads that have time there which @matcher passes. It stops early once @cancelled.
struct lanes lanes_count(const struct profile_snapshot *snapshot, struct matcher *matcher,
			 const atomic_bool *cancelled);
void lanes_release(struct lanes *lanes);
