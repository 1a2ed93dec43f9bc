// Time by thread and stack, summed from batches. Views and exports read it through a tally.
#pragma once

#include "sampler/profile/history.h"
#include "sampler/profile/stack_table.h"
#include "sampler/profile/stalls.h"
#include "sampler/profile/threads.h"
#include "sampler/profile/time_table.h"
#include "sampler/profile/timeline.h"

#define PROFILE_KEPT_BYTES ((size_t)48 << 20) // Of stacks, when an epoch begins.
#define PROFILE_MAX_ENTRIES 500000 // Further time keeps its stack, but goes to OTHER_THREADS.
#define PROFILE_MAX_ENDED 1000 // The same goes for threads that ended longer ago than this many.

// Is told of each batch once the profile has added it.
struct profile_observer {
	void *context;
	void (*notify)(void *context, const struct batch *batch); // NULL if there is none.
};

// It belongs to one thread, which hands snapshots to the others.
struct profile {
	struct namer *namer;
	struct profile_observer observer;
	struct site_table sites;
	struct stack_table stacks;
	struct site **epoch_sites; // A vector, by number.
	const struct stack **epoch_stacks; // The same.
	bool has_folded; // Some stacks, as this epoch began.

	struct profile_thread *threads; // A vector.
	struct strings thread_strings;
	struct task_summary *tasks; // A vector.
	struct time_table times;
	struct past_batch *history; // A vector, oldest first.
	struct stall_list stalls;
	struct timeline timeline; // It keeps nothing unless its limits are set.
	int64_t reset_at;
	struct time_sums sums; // A reset leaves these.
	struct recording_stats stats;
};

// Where batches come from, such as a recorder.
struct batch_source {
	void *context;
	int fd; // Readable when there are batches.
	bool (*take)(void *context, struct batch *ret); // False if there is none now.
};

// @profile must stay where it is. Sites that have an image go to @namer.
void profile_open(struct profile *profile, struct namer *namer);

// Add @batch and release it. Its numbers are trusted, so a reader of files must check them first.
void profile_add(struct profile *profile, struct batch *batch);

// What the numbers of the latest @batch stand for. The wait's strings are the batch's.
struct wait profile_wait_of(const struct profile *profile, const struct batch *batch,
			    uint32_t number);

static inline const struct stack *profile_stack_of(const struct profile *profile, uint32_t number)
{
	return number ? profile->epoch_stacks[number - 1] : NULL;
}

// Add all that @source has. Returns whether there was any.
bool profile_collect(struct profile *profile, const struct batch_source *source);

// Forget the time so far.
void profile_reset(struct profile *profile);

// Only once the namer is idle, and every snapshot has been dropped.
void profile_release(struct profile *profile);
