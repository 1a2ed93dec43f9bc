// From a JSON dump back to snapshots, which print as they did. No module has an image: all are
// listed as absent, and each frame has a site of its own with the names that were saved.
#pragma once

#include "ui/load/dump_file.h"
#include "ui/report/dump/dump.h"

struct restored {
	struct snapshot *snapshots; // A vector.
	struct survey *survey; // With only the processes that were not read; or NULL.
};

// Fills the empty @ret from the dump last taken from @file. Release it even on failure.
struct error *restore_dump(json_t *dump, const struct dump_file *file, struct strings *pool,
			   struct restored *ret);
struct dump restored_dump(const struct restored *restored);
void restore_release(struct restored *restored);
