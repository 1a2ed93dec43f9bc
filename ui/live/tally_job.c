#include "ui/live/tally_job.h"

#include "resolve/base/scoped.h"

void tally_job_open(struct tally_job *job, struct profile_snapshot *snapshot,
		    const struct query *query)
{
	*job = (struct tally_job){ .snapshot = snapshot };
	job->tally = tally_create(snapshot, query);
	tally_count(job->tally);
}

void tally_job_offer(struct tally_job *job, struct profile_snapshot *snapshot)
{
	profile_snapshot_drop(job->snapshot);
	job->snapshot = snapshot;
}

bool tally_job_run(struct tally_job *job, const struct query *query, int64_t patience)
{
	int64_t deadline = clock_now() + patience;
	if (job->pending && !query_equal(&job->pending->query, query))
		job->pending->cancelled = true;
	for (bool renewed = false;;) {
		if (!job->pending) {
			if (job->tally->snapshot == job->snapshot && !job->outdated &&
			    query_equal(&job->tally->query, query))
				return renewed;
			job->outdated = false;
			job->pending = tally_create(job->snapshot, query);
			background_job_start(&job->background, tally_count, job->pending);
		}
		// A newer snapshot for the same query is not worth a key's wait.
		bool answered = query_equal(&job->tally->query, query);
		if (!background_job_finish(&job->background, answered ? 0 : deadline - clock_now()))
			return renewed;
		struct tally *counted = TAKE(job->pending);
		bool wanted = !counted->cancelled;
		tally_destroy(wanted ? job->tally : counted);
		job->tally = wanted ? counted : job->tally;
		renewed |= wanted;
	}
}

void tally_job_freeze(struct tally_job *job)
{
	tally_job_offer(job, profile_snapshot_hold(job->tally->snapshot));
	if (job->pending && job->pending->snapshot != job->snapshot)
		job->pending->cancelled = true;
}

void tally_job_close(struct tally_job *job)
{
	if (job->pending)
		job->pending->cancelled = true;
	while (!background_job_settle(&job->background, SECOND))
		;
	tally_destroy(job->pending);
	tally_destroy(job->tally);
	profile_snapshot_drop(job->snapshot);
}
