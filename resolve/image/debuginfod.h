// Downloads debug files from the servers in DEBUGINFOD_URLS. Any thread may call these.
#pragma once

#include "resolve/image/build_id.h"

struct debuginfod;

struct download_progress {
	const char *name; // The module; NULL when nothing is being fetched.
	long done, total; // Bytes; 0 if not known.
};

/**
 * NULL if no server is configured.
 *
 * A download ends at @deadline, or when nothing has arrived for @patience.
 * After the first, no further one is tried; after several of the second in a row, none for a while.
 */
struct debuginfod *debuginfod_create(int64_t patience, int64_t deadline);
void debuginfod_destroy(struct debuginfod *server);

// Returns a descriptor, or -1. In that case @problem is set unless the file is merely unknown.
int debuginfod_fetch(struct debuginfod *server, const struct build_id *id, const char *name,
		     const char **problem);

// @server may be NULL.
struct download_progress debuginfod_progress(struct debuginfod *server);
