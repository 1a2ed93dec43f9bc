// A copy of a profile as it stood once. It never changes, so any thread may read it.
#pragma once

#include "sampler/profile/profile.h"

enum window {
	WINDOW_RECENT,
	WINDOW_WHOLE
};

struct profile_snapshot {
	struct recording_stats stats;
	struct charge *charges[2]; // Vectors, by window.
	int64_t lengths[2];
	bool was_reset;
	struct time_sums sums; // Since the start.
	struct profile_thread *threads; // A vector, with those that have ended.
	struct task_summary *tasks; // A vector.
	struct stall *stalls; // A vector, longest first, with those that are open.
	int64_t longest_dropped_stall; // Those up to this length may be missing.
	struct timeline timeline;
	double rate; // As measured, or 0.

	struct strings strings;
	struct profile *profile;
	uint32_t pin;
	unsigned holders;
};

// Only the profile's own thread calls these three. A new snapshot has one holder.
struct profile_snapshot *profile_snapshot_take(struct profile *profile);
struct profile_snapshot *profile_snapshot_hold(struct profile_snapshot *snapshot);
void profile_snapshot_drop(struct profile_snapshot *snapshot);

// Among those that are listed; NULL if there is none. IDs collide in a sum of files, so one of
// @process comes first.
const struct profile_thread *snapshot_thread_by_id(const struct profile_snapshot *snapshot,
						   pid_t tid, uint32_t process);

// Threads that have ended are listed only once there are no others.
static inline bool snapshot_lists(const struct profile_snapshot *snapshot,
				  const struct profile_thread *thread)
{
	return thread->status.state != 'X' || snapshot->stats.target_exited;
}
