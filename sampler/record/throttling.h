// Tells whether a cgroup's CPU quota is why the threads of a recording wait for a CPU.
#pragma once

#include "sampler/record/process_table.h"
#include "sampler/target/cpu_quota.h"

// Zero-initialise it.
struct throttling {
	struct cpu_quota last; // The latest reading.
	int64_t reviewed_at;
	int64_t queued, blamed; // Time on a run queue, and the part while the quota was throttling.
	double cpus;
};

// Take in a batch's @charges. Returns the quota in CPUs if it is a main cause so far, or else 0.
double throttling_review(struct throttling *throttling, struct process_table *processes,
			 const struct charge *charges, int64_t now);
