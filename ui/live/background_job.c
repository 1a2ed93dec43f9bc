#include "ui/live/background_job.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "ui/cli/signals.h"

static void *run(void *argument)
{
	struct background_job *job = argument;
	signals_block_terminal_stops();
	job->work(job->argument);
	eventfd_write(job->done_fd, 1);
	return NULL;
}

void background_job_start(struct background_job *job, void (*work)(void *argument), void *argument)
{
	*job = (struct background_job){ .running = true,
					.work = work,
					.argument = argument,
					.done_fd = eventfd(0, EFD_CLOEXEC) };
	// Out of threads or descriptors, late keys are better than no view.
	job->threaded = job->done_fd >= 0 && pthread_create(&job->thread, NULL, run, job) == 0;
	if (!job->threaded)
		work(argument);
}

bool background_job_finish(struct background_job *job, int64_t patience)
{
	if (job->threaded) {
		struct timespec timeout = clock_timespec(patience);
		if (ppoll(&(struct pollfd){ .fd = job->done_fd, .events = POLLIN }, 1, &timeout,
			  NULL) <= 0)
			return false;
		pthread_join(job->thread, NULL);
	}
	bool was_running = job->running;
	if (was_running)
		close_fd(&job->done_fd);
	*job = (struct background_job){ 0 };
	return was_running;
}
