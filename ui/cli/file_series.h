// The files of --every: their names, and which of them --keep deletes. It replaces no file.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "ui/cli/output.h"

struct series_file {
	char *path;
	struct stat status; // As we left it.
};

struct file_series {
	const char *pattern; // For strftime().
	size_t keep; // 0 for all.
	mode_t mode;
	char *name; // What the pattern gave last.
	unsigned repeats; // The number of the latest file with that name.
	struct series_file *files; // A vector, oldest first.
	struct output output; // The file that is being written.
	int fd; // Of the same, or -1.
};

// Find out now whether files can be written. Release @ret even on failure.
struct error *file_series_open(const char *pattern, size_t keep, struct file_series *ret);

// Prepare the series' output for a period that starts at @time, by CLOCK_REALTIME.
void file_series_next(struct file_series *series, int64_t time);

// Call it once that output has been begun, and whenever it may have been published since.
void file_series_update(struct file_series *series);

// Release the output. Unless it @is_whole, make room for the next file, as far as --keep allows.
void file_series_end_file(struct file_series *series, bool is_whole);

void file_series_release(struct file_series *series);
