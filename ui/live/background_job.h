// Work on a thread of its own, so that the keys never wait for it.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

// Zero-initialise it. What the work touches is its own until background_job_finish() has returned
// true.
struct background_job {
	bool running, threaded;
	pthread_t thread;
	void (*work)(void *argument);
	void *argument;
	int done_fd; // Readable once the work is done.
};

void background_job_start(struct background_job *job, void (*work)(void *argument), void *argument);

// The descriptor to poll, or -1.
static inline int background_job_fd(const struct background_job *job)
{
	return job->running ? job->done_fd : -1;
}

// True once for each start, if the work is done within @patience.
bool background_job_finish(struct background_job *job, int64_t patience);

// Whether no work is left after @patience.
static inline bool background_job_settle(struct background_job *job, int64_t patience)
{
	return !job->running || background_job_finish(job, patience);
}
