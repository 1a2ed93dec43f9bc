// A profile's stacks as paths of functions from the root. Stacks that read alike share a path.
#pragma once

#include "sampler/profile/profile.h"

enum path_style {
	PATHS_OF_NAMES, // Functions of one name are one, but for the kernel's.
	PATHS_IN_FULL, // Modules keep them apart, and with several processes, a name is the root.
};

struct path_frame {
	size_t index; // In the list of all.
	char *name, *module, *file; // Escaped, and "" if there is none.
	bool is_process, is_kernel;
};

struct path {
	const struct path_frame **frames; // Root first.
	size_t depth;
	struct weight weight;
};

// One thread's time in a path. The two may have several.
struct path_share {
	size_t path;
	const struct profile_thread *thread; // NULL for the other threads.
	struct weight weight;
};

// Each is a vector.
struct paths {
	struct path_frame **frames;
	struct path *all; // In alphabetical order, so those with a common start are neighbours.
	struct path_share *shares;
};

// Those without time are left out.
struct paths paths_collect(const struct profile *profile, bool cpu_only, enum path_style style);
void paths_release(struct paths *paths);

// How many frames, from the root on, are the same in both.
size_t path_common_depth(const struct path *a, const struct path *b);
