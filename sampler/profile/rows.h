// Sums time by line, function or module.
#pragma once

#include "sampler/profile/frames.h"

// The time of one stack, over all threads that a query selects.
struct sample {
	const struct stack *stack;
	int64_t weight;
	int64_t blocked; // The part of @weight in a wait, also in one for a CPU.
};

struct row {
	const struct place *place;
	int64_t self, total;
	int64_t self_blocked, blocked; // Parts of those two.
	const struct sample *waiting; // The heaviest of its own stacks that wait, or NULL.
	bool several_waits; // They do not all wait for the same.
	const struct sample *counted; // Recursion must not count a stack twice.

	// The heaviest stack that it is in; by preference, as the leaf.
	const struct sample *hottest;
	bool hottest_is_own;
	const struct place *line, *callee; // In that stack. @callee is NULL for a leaf.
};

// What the row's own time mostly waits for, or NULL. A stray wait of a busy function does not
// count.
static inline const struct wait *row_wait(const struct row *row)
{
	return row->waiting && row->self_blocked >= row->self / 10 ? row->waiting->stack->wait
								   : NULL;
}

// Zero-initialise it.
struct row_table {
	struct row *rows; // A vector.
	uint32_t *row_numbers; // A vector, by place ID: one more than the index of its row.
};

// Count @sample for the frame @index of its vector @frames, as a place of the kind @grouping.
void rows_count(struct row_table *table, const struct sample *sample,
		const struct stack_frame *frames, size_t index, enum grouping grouping);

// Empty the table, and return its vector of rows, heaviest first.
struct row *rows_finish(struct row_table *table, bool by_total);
