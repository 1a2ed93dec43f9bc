// Writes dumps and exports in the background, and never over a file that exists.
#pragma once

#include "ui/live/background_job.h"
#include "ui/live/input.h"
#include "ui/report/profile/formats.h"

// Zero-initialise it. It does one job at a time.
struct save_job {
	struct background_job background;
	struct phrase path;
	struct error *error;

	// For an export.
	const struct profile_format *format; // NULL for a dump.
	struct tally *tally;
	char *advice;

	// For a dump.
	const struct live_input *input;
	pid_t *pids; // A vector.
};

// Such as shop-20260105-101502.html.
struct phrase save_job_propose_name(const struct profile_snapshot *snapshot, const char *extension);

// What @tally shows.
void save_job_export(struct save_job *job, const struct tally *tally, const char *advice,
		     const struct profile_format *format, const struct phrase *path);

// The processes as they are now, even if the view is paused.
void save_job_dump(struct save_job *job, const struct live_input *input, const struct phrase *path);

/**
 * If a job ends within @patience, a line for the user, which the caller frees; else NULL.
 * @code is 0, or the errno of its failure.
 */
char *save_job_finish(struct save_job *job, int64_t patience, int *code);
