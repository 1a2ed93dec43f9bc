// One perf sample of one running thread, for a dump, or a few for the list of processes.
#pragma once

#include "resolve/base/error.h"
#include "sampler/capture/perf_record.h"
#include "sampler/capture/perf_ring.h"

struct perf_burst {
	unsigned count; // Of samples, after which the event is off.
	int64_t period; // Of CPU time.
	uint32_t stack_bytes;
	size_t ring_bytes;
	bool with_kernel;
	bool hides_kernel; // Set on arming: time in the kernel gives no samples.
};

struct error *perf_burst_arm(pid_t tid, struct perf_burst *burst, struct perf_ring *ret);

// The sample is taken at the first timer tick that perf lets us see. Close @ret as any ring.
struct error *perf_shot_arm(pid_t tid, bool with_kernel, struct perf_ring *ret);

// False if there is no sample yet. The capture points into the ring.
bool perf_shot_take(struct perf_ring *ring, bool with_kernel, struct perf_record *ret);
