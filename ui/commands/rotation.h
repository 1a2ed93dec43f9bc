// --every: gives each period of a recording a fresh profile and a file of its own.
#pragma once

#include "ui/cli/file_series.h"
#include "ui/cli/progress.h"
#include "ui/commands/saving.h"
#include "ui/commands/session.h"

// The sites of a period that has ended, while a namer's thread is still at some of them.
struct retired_sites {
	struct site_table table;
	uint64_t round;
};

struct rotation {
	struct file_series files;
	struct session *session;
	struct batch_source source;
	bool has_begun, has_ended; // The current period.
	struct saving saving;
	struct error *error; // Why its file could not be begun.
	struct retired_sites *retired; // A vector.
	bool has_warned;
	size_t failed_in_a_row; // Periods whose files could not be written.

	// Of the periods before the current one.
	struct time_sums sums;
	struct recording_stats stats;
};

// Find out whether the files can be written. Close @ret even on failure.
struct error *rotation_open(const struct options *options, struct rotation *ret);

// Take over the source of @session, after any stall printer has. It must stay where it is.
void rotation_start(struct rotation *rotation, struct session *session);

// In place of profile_collect().
void rotation_collect(struct rotation *rotation, struct progress_line *progress);

// Once the session has stopped and the names are there: write the last file, and the last stalls.
struct error *rotation_finish(struct rotation *rotation);

// The statistics of all periods so far.
struct recording_stats rotation_stats(const struct rotation *rotation);

// Once the namer is idle. It accepts all zeros.
void rotation_close(struct rotation *rotation);
