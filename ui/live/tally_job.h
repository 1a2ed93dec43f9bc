// Keeps a tally in step with the latest snapshot and query, counting in the background.
#pragma once

#include "sampler/profile/tally.h"
#include "ui/live/background_job.h"

struct tally_job {
	struct profile_snapshot *snapshot; // Held; the latest.
	struct tally *tally; // The latest that is finished. Never NULL.
	struct tally *pending; // Being counted.
	struct background_job background;
	bool outdated; // Set it to have the same snapshot counted again.
};

// Both take @snapshot.
void tally_job_open(struct tally_job *job, struct profile_snapshot *snapshot,
		    const struct query *query);
void tally_job_offer(struct tally_job *job, struct profile_snapshot *snapshot);

// Work towards @query for up to @patience. Returns whether there is a new tally.
bool tally_job_run(struct tally_job *job, const struct query *query, int64_t patience);

// Stay at the snapshot of the present tally.
void tally_job_freeze(struct tally_job *job);

void tally_job_close(struct tally_job *job);
