// The answer to a query on a snapshot. Every view and export shows one, so they cannot disagree.
#pragma once

#include "sampler/profile/call_tree.h"
#include "sampler/profile/groups.h"
#include "sampler/profile/lanes.h"
#include "sampler/profile/thread_pools.h"

// Once it has been counted, it never changes.
struct tally {
	struct profile_snapshot *snapshot; // Held.
	struct query query;
	atomic_bool cancelled;
	int64_t cost; // The CPU time that counting took.

	// Vectors of what the query selects.
	struct charge *charges;
	struct sample *samples; // The same, summed by stack.
	struct thread_time *threads; // In the order of the snapshot's.
	struct time_sums sums;
	int64_t total; // On the query's clock.
	int64_t span_cpu; // Of all threads, in the query's span.
	int64_t unfiltered; // The same without the filter.
	const struct place
		*nameless; // In the module that most lacks names; NULL if that is slight.

	// Vectors, which are filled as the query needs them.
	struct row *rows; // With a focus: its lines, or for its relatives its one row.
	struct row *callers, *callees;
	struct node *nodes;
	struct thread_pool *pools;
	struct group *groups;
	struct profile_thread *span_threads; // The pools' members, if the query has a span.
	struct lanes lanes;
};

// These two hold and drop the snapshot, so only the profile's own thread calls them.
struct tally *tally_create(struct profile_snapshot *snapshot, const struct query *query);
void tally_destroy(struct tally *tally);

// Any thread may count. @context is the tally, so that this can be a background job.
void tally_count(void *context);

// Count all of @profile by function, now. It is reset, so that an export can reuse its memory.
struct tally *tally_whole(struct profile *profile, bool cpu_only);

// NULL for time that the profile no longer keeps by thread.
struct thread_time *tally_thread(const struct tally *tally, uint32_t number);

// As groups_list().
struct group *tally_list_groups(const struct tally *tally, enum process_grouping grouping);

// Whether the query's scope has the thread of @track.
bool tally_holds_track(const struct tally *tally, const struct track *track);

// The part of the timeline that the tally is about. Its window may reach further back.
static inline struct span tally_span(const struct tally *tally)
{
	return query_span(&tally->query, tally->snapshot);
}

// How long the query's span or window is.
static inline int64_t tally_length(const struct tally *tally)
{
	return span_length(tally->query.span) ? span_length(tally_span(tally))
					      : tally->snapshot->lengths[tally->query.window];
}

static inline double tally_percent(const struct tally *tally, int64_t time)
{
	return tally->total ? 100 * (double)time / (double)tally->total : 0;
}
