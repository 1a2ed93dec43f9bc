/*
 * The stacks of waits that were seen in threads that have ended, by the length of the wait.
 *
 * A short thread may end before any peek hits its waits. They then take the stack of a wait of
 * about their length in an earlier thread that began in the same way.
 */
#pragma once

#include "sampler/record/stacks.h"

#define LENGTH_CLASSES 47
#define SHARED_PER_CLASS 4

// Zero-initialise it.
struct shared_waits {
	const struct stack *stacks[LENGTH_CLASSES][SHARED_PER_CLASS]; // Newest first.
};

void shared_waits_add(struct shared_waits *shared, size_t class, const struct stack *stack);

// For a thread that has been seen in @own, which may be NULL. NULL if there is none.
const struct stack *shared_waits_find(const struct shared_waits *shared, size_t class,
				      const struct stack *own);
