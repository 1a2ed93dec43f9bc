// A tally's stacks in the order and spelling that the exports of flame graphs need.
#pragma once

#include "sampler/profile/tally.h"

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
	const struct thread_time *thread; // NULL for the other threads.
	struct weight weight;
	const struct stack *stack;
};

static inline uint32_t path_share_thread(const struct path_share *share)
{
	return share->thread ? share->thread->status->thread : OTHER_THREADS;
}

// Each is a vector.
struct paths {
	struct path_frame **frames;
	struct path *all; // In alphabetical order, so those with a common start are neighbours.
	struct path_share *shares;
	const struct path_frame ***spellings; // The memory of the paths' frames.
};

// Stacks that read alike share a path.
struct paths paths_collect(const struct tally *tally, enum path_style style);
void paths_release(struct paths *paths);

// How many frames, from the root on, are the same in both.
size_t path_common_depth(const struct path *a, const struct path *b);
