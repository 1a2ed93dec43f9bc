// The answer to a query at one moment. It is made on a thread of its own, and then never changes.
#pragma once

#include <stdatomic.h>

#include "ui/live/call_tree.h"
#include "ui/live/views/thread_pools.h"

struct tally {
	struct moment *moment; // Held.
	struct query query;
	struct glossary *glossary; // Borrowed while it is counted.
	atomic_bool cancelled;
	int64_t cost; // The CPU time that counting took.

	struct sample *samples; // A vector.
	int64_t total; // Of what is on view.
	int64_t unfiltered; // The same without the filter.
	int64_t by_kind[STACK_LABEL + 1];
	const struct term *nameless; // In the module that most lacks names; NULL if that is slight.

	// Vectors, which are filled as the query needs them.
	struct row *rows; // With a focus: its lines, or for its relatives its one row.
	struct row *callers, *callees;
	struct node *nodes;
	struct team *teams;
};

struct tally *tally_create(struct moment *moment, const struct query *query,
			   struct glossary *glossary);

// @context is the tally, so that this can be a background job.
void tally_count(void *context);
void tally_destroy(struct tally *tally);

// A profile that has only the sums and the statistics, with the same time on both clocks.
struct profile tally_sums(const struct tally *tally);

static inline double tally_percent(const struct tally *tally, int64_t time)
{
	return tally->total ? 100 * (double)time / (double)tally->total : 0;
}
