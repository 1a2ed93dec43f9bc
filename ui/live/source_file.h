// Finds and reads a source file. Its path comes from the target, and may lead anywhere.
#pragma once

#include "ui/live/background_job.h"
#include "ui/live/glossary.h"
#include "ui/live/lines.h"

#define SOURCE_MAX_BYTES (16 << 20)

struct source_file {
	const struct term *line; // Any line of it.
	const char *const *directories; // A vector of further places to look in.

	char *path; // Where it was found, from the current directory if it is below it; or NULL.
	bool moved; // That is not the recorded path, but only ends like it.
	bool newer; // Than the binary.
	struct lines lines;
	char *searched; // The directories in which endings were tried, as a text.
	char *obstacle; // What was wrong with the first file that exists, or NULL.
};

// Keeps the latest file. Zero-initialise it.
struct source_shelf {
	struct background_job job;
	struct source_file file; // The job's while it runs.
};

// The file of @line, or NULL while it is being read.
const struct source_file *source_shelf_get(struct source_shelf *shelf, const struct term *line,
					   const char *const *directories);

// Have the next call read the file anew, unless that is under way.
void source_shelf_clear(struct source_shelf *shelf);
