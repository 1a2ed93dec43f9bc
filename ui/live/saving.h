// Writes dumps and exports in the background, and never over a file that exists.
#pragma once

#include "ui/commands/session.h"
#include "ui/live/background_job.h"
#include "ui/live/tally.h"
#include "ui/report/profile/formats.h"

// Zero-initialise it. It does one job at a time.
struct saving {
	struct background_job job;
	struct phrase path;
	const struct options *options;
	struct error *error;

	// For an export.
	const struct profile_format *format; // NULL for a dump.
	pid_t pid;
	struct moment *moment; // Held.
	struct query query;

	pid_t *pids; // For a dump; a vector.
};

// Such as shop-20260105-101502.html.
struct phrase saving_propose(const struct moment *moment, const char *extension);

// What @tally shows.
void saving_export(struct saving *saving, const struct session *session, const struct tally *tally,
		   const struct profile_format *format, const struct phrase *path);

// The processes as they are now, even if the view is paused.
void saving_dump(struct saving *saving, const struct session *session, const struct phrase *path);

/**
 * If a job ends within @patience, a line for the user, which the caller frees; else NULL.
 * @code is 0, or the errno of its failure.
 */
char *saving_finish(struct saving *saving, int64_t patience, int *code);
