/*
 * Shares out the short waits of a thread whose sleeps and other waits are of like lengths.
 *
 * To observe a wait changes its length, so they are not told apart by that. Each stack gets its
 * share of the latest observations instead.
 */
#pragma once

#include "sampler/record/stacks.h"

#define MIXED_WAITS 6

// Zero-initialise it.
struct mixed_waits {
	struct mixed_wait {
		const struct stack *stack; // From a peek, which says what the wait is for.
		uint64_t place; // Its sp and pc.
		float weight; // Of its observations, of which the latest count most.
		float credit; // How much time it is short of its share.
	} kinds[MIXED_WAITS];
	bool is_current; // The latest observation was of one of these.
};

// A whole peek has found @stack at @place.
void mixed_waits_learn(struct mixed_waits *waits, const struct stack *stack, uint64_t place);

// What stands for a torn peek at @place; or NULL.
const struct stack *mixed_waits_recall(const struct mixed_waits *waits, uint64_t place);

void mixed_waits_observe(struct mixed_waits *waits, const struct stack *stack, int64_t weight);

// The stack that gets a wait of @length; NULL if the observations do not tell.
const struct stack *mixed_waits_assign(struct mixed_waits *waits, int64_t length);
