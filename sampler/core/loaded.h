// The programs and libraries that a core's process had loaded.
#pragma once

#include "sampler/core/finder.h"

#define MAX_LOADED_FILES 16384

struct live_range {
	struct live_addr start, end;
};

struct loaded_file {
	struct module module; // With no image if no file matches.
	const char *listed_as; // Its path in the NT_FILE note, if it is mapped whole.
	struct build_id build_id; // Empty if the core does not show it.
	bool moved; // Its code is in memory that the core does not list as this file's.
	struct live_range *code; // A vector: where it is executable.
};

// Add the executable ones of @segments (a vector) to the file's code, at its bias.
void loaded_file_add_segments(struct loaded_file *file, const struct arch *arch,
			      const struct segment *segments);

// @files is a vector.
void loaded_files_free(struct loaded_file *files);
