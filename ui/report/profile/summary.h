// The line that closes a recording, on standard error.
#pragma once

#include "sampler/profile/profile.h"

// Why the shares are only approximate, or NULL.
const char *summary_approximation(const struct time_sums *sums, const struct recording_stats *stats,
				  bool cpu_only);

// Says that the cgroup's quota keeps threads waiting for a CPU; or NULL. The caller frees it.
char *summary_describe_quota(const struct recording_stats *stats);

// Says what a timeline has given up to stay within its memory; or NULL. The caller frees it.
char *summary_describe_timeline(const struct timeline *timeline);

// Any warning comes first. @stuck: the recorder never finished.
void summary_print(const struct profile *profile, bool cpu_only, bool stuck);
void summary_print_sums(const struct recording_stats *stats, const struct time_sums *sums,
			bool cpu_only, bool stuck);
