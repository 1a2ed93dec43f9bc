// Finds and reads a source file. Its path comes from the target, and may lead anywhere.
#pragma once

#include "sampler/profile/places.h"
#include "sampler/profile/tally.h"
#include "ui/live/background_job.h"
#include "ui/live/lines.h"

#define SOURCE_MAX_BYTES (16 << 20)

struct source_file {
	const struct place *line; // Any line of it.
	const struct image *origin; // Its process's root and user are those to look with; or NULL.
	const char *const *directories; // A vector of further places to look in.

	char *path; // Where it was found, from the current directory if it is below it; or NULL.
	bool moved; // That is not the recorded path, but only ends like it.
	bool newer; // Than the binary.
	struct lines lines;
	char *searched; // The directories in which endings were tried, as a text.
	char *obstacle; // What was wrong with the first file that exists, or NULL.
};

// Keeps the latest file. Zero-initialise it.
struct source_cache {
	struct background_job job;
	struct source_file file; // The job's while it runs.
};

// Start to read the file of @line, unless it is there already or another is being read.
void source_cache_load(struct source_cache *cache, const struct place *line,
		       const struct tally *tally, const char *const *directories);

// After that: the file, or NULL while it is being read.
static inline const struct source_file *source_cache_file(const struct source_cache *cache)
{
	return cache->job.running ? NULL : &cache->file;
}

// Have the next load read the file anew, unless that is under way.
void source_cache_clear(struct source_cache *cache);
