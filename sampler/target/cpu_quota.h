// The limit that a process's cgroup puts on its CPU time, and how often that has held it back.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CGROUP_MOUNTS "/sys/fs/cgroup"

struct cpu_quota {
	uint64_t cgroup; // Tells one from another.
	double cpus; // 0 if there is no limit.
	int64_t periods, throttled_periods;
	int64_t throttled_time; // Summed over the CPUs.
};

/**
 * For the process whose directory in /proc is @dir_fd, with cgroups of either version mounted in
 * the usual way under @mounts. Of nested limits, this is the one that has throttled for longest.
 */
struct cpu_quota cpu_quota_read(int dir_fd, const char *mounts);

// From the text of /proc/PID/cgroup, the CPU controller's directory under the mounts, which the
// caller frees. NULL if there is none, or it is outside our cgroup namespace.
char *cpu_quota_directory(const char *cgroups);
