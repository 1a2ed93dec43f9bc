// A few perf samples of the busy threads of one process. No thread is stopped.
#pragma once

#include <poll.h>

#include "resolve/base/clock.h"
#include "sampler/capture/perf_ring.h"
#include "sampler/list/code_place.h"
#include "sampler/list/listing.h"
#include "sampler/target/process.h"

#define SAMPLING_TIME (250 * MILLISECOND) // If the threads stay as busy as they were.

struct cpu_sample {
	struct code_place place;
	int64_t time;
	const struct module *module; // Of its innermost frame. Only until cpu_sampler_finish().
};

// Zero-initialise it.
struct cpu_sampler {
	struct process *process;
	struct sampled_thread {
		struct perf_ring ring;
		unsigned samples_left;
		int maps_fd; // An event that reports the thread's new mappings into the ring.
		int64_t maps_reported_from;
	} threads[CPU_PARTS];
	struct cpu_sample *samples; // A vector of the latest, oldest first.
	size_t earlier_count; // Of those, from before the last start.
	unsigned execs;
	bool has_mapped_files; // Since the last start.
	bool hides_kernel;
	const char
		*unread_runtime; // The title of one whose frames only a stop could give, or NULL.
};

// Open the events. An error means that there are none.
struct error *cpu_sampler_start(struct cpu_sampler *sampler, struct process *process,
				const struct cpu_part parts[CPU_PARTS]);

// Add the descriptors of the events that are still open to the vector @fds.
void cpu_sampler_watch(const struct cpu_sampler *sampler, struct pollfd **fds);

// Unwind what has come, after a poll of the vector @fds. @trace is only room.
void cpu_sampler_collect(struct cpu_sampler *sampler, const struct pollfd *fds,
			 struct trace *trace);

// Close the events, and forget the samples that are old or in doubt.
void cpu_sampler_finish(struct cpu_sampler *sampler);
void cpu_sampler_release(struct cpu_sampler *sampler);
