// Where a process is, in words.
#pragma once

#include "resolve/base/containers.h"
#include "sampler/list/locator.h"
#include "ui/live/terminal/pen.h"

// It stands alone, and outlasts the look that it is from.
struct where {
	uint64_t key; // Of the process.
	pid_t pid;
	struct process_activity of; // As it was listed before the look.
	uint64_t listing; // The number of that listing.
	int64_t looked_at;
	bool is_unfinished; // Another look should follow, even if the process does not run.
	bool is_for_lock;

	char *brief; // For a column. This and @full are NULL if there is nothing to say.
	enum style style;
	char *full; // For a few lines.
	UT_hash_handle hh;
};

struct where *where_describe(const struct whereabouts *found);
void where_destroy(struct where *where);
