// What a recording keeps for each of its processes.
#pragma once

#include "resolve/base/containers.h"
#include "sampler/record/stop_state.h"

struct recorded_process {
	pid_t pid;
	struct process *target;
	size_t threads, uncovered; // On the thread table.
	int64_t exited_by; // When it was seen to have exited; else 0.

	bool resync_due; // perf may not have reported all that it has mapped and started.
	int64_t maps_trusted_from;
	bool has_run; // Since its maps were last read as a precaution.

	bool peek_refused;
	struct process_stops stops;

	uint64_t listing;
	struct pacer listings;
	bool thread_ended; // Since the last listing.
	size_t dead_listed; // A leader that has exited stays in /proc.
	UT_hash_handle hh;
};
