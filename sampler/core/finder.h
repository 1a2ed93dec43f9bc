// Finds, on this machine, the files that a core's process had loaded.
#pragma once

#include "resolve/space/space.h"
#include "sampler/core/corefile.h"

struct core_paths {
	const char *core;
	const char *program, *sysroot; // NULL unless the user gave them.
};

struct finder {
	const struct core *core;
	struct catalog *catalog;
	const struct core_paths *paths;
	struct file_view sysroot;
};

struct wanted_file {
	const char *path; // As the core has it.
	bool is_program;
	struct build_id build_id; // Empty if the core does not show it.
	uint64_t offset; // Where it starts in the file at @path.

	// The bias at which @image would have been loaded. False if it cannot have been.
	bool (*place)(const void *context, const struct image *image, uint64_t *ret);
	const void *context;
};

// An error if the user's program or sysroot cannot be used at all.
struct error *finder_init(struct finder *finder, const struct core *core, struct catalog *catalog,
			  const struct core_paths *paths);
void finder_release(struct finder *finder);

// Set the path and the note of @module and, if a file matches, its image and bias.
void finder_find(const struct finder *finder, const struct wanted_file *wanted,
		 struct module *module);
