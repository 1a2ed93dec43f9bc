// Time by thread and stack, summed from a recorder's batches.
#pragma once

#include "resolve/base/containers.h"
#include "sampler/profile/sites.h"
#include "sampler/profile/stack_table.h"

#define PROFILE_MAX_ENTRIES 500000 // Further time keeps its stack, but goes to OTHER_THREADS.
#define PROFILE_MAX_ENDED 1000 // The same goes for threads that ended longer ago than this many.
#define OTHER_THREADS 0

struct profile_key {
	const struct stack *stack;
	uintptr_t thread;
};

struct profile_entry {
	struct profile_key key;
	struct weight weight;
	UT_hash_handle hh;
};

struct profile_thread {
	struct thread_status status;
	struct weight weight;
	double cpu_load; // Of late, from 0 to 1.
	int64_t cpu_before; // As of the last batch.
	UT_hash_handle hh;
};

// Zero-initialise it.
struct profile {
	struct site_table sites;
	struct stack_table stacks;
	struct site **epoch_sites; // A vector, by number.
	const struct stack **epoch_stacks; // The same.
	struct thread_status *latest_threads; // A vector: those of the last batch.
	struct charge *latest_charges; // The same.
	struct profile_entry *entries; // A hash map.
	struct profile_thread *threads; // A hash map, by number.
	size_t ended_count;
	struct weight total;
	struct weight by_kind[STACK_LABEL + 1];
	struct recording_stats stats;
};

// Add @batch and release it. New sites go to @namer.
void profile_add(struct profile *profile, struct batch *batch, struct namer *namer);

// Add the vectors @threads and @charges, whose stacks outlast @profile.
void profile_sum(struct profile *profile, const struct thread_status *threads,
		 const struct charge *charges, const struct recording_stats *stats);

// Only once the namer is idle.
void profile_release(struct profile *profile);

static inline int64_t weight_of(struct weight weight, bool cpu_only)
{
	return cpu_only ? weight.cpu : weight.wall;
}

// Of the time that has a stack, the percentage whose stack is whole. It is rounded down.
int profile_percent_complete(const struct profile *profile, bool cpu_only);
