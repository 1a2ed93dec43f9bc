// Finds the path of a charge from the timeline.
#pragma once

#include "ui/report/profile/paths.h"

struct path_index {
	const struct tally *tally;
	struct path_share *shares; // A vector, with one for each thread and stack.
};

// @paths are those of @tally.
struct path_index path_index_build(const struct paths *paths, const struct tally *tally);

// A copy of the part of one @thread, which is NULL for the other threads.
struct path_index path_index_of_thread(const struct path_index *index,
				       const struct thread_time *thread);
void path_index_release(struct path_index *index);

// NULL if the tally has no such time, as when its filter leaves the stack out.
struct path_share *path_index_find(const struct path_index *index, uint32_t thread,
				   const struct stack *stack);
