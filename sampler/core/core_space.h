// The address space of a core's process.
#pragma once

#include "sampler/core/loaded.h"

struct core_space {
	const struct core *core;
	struct catalog *catalog;
	struct loaded_file *files; // A vector.
	struct space *space;
	bool jit_sought;
};

// @ret must stay where it is.
void core_space_open(const struct finder *finder, struct core_space *ret);
void core_space_close(struct core_space *core_space);

// On the first call, read the lists of generated code. Returns whether that has added any.
bool core_space_add_generated_code(struct core_space *core_space);
