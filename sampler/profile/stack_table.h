// A profile's own stacks, which outlast the recorder's epochs, within a bound.
#pragma once

#include "sampler/profile/sites.h"

// Zero-initialise it, and set @sites. One thread makes all of these calls.
struct stack_table {
	struct site_table *sites;
	struct stored_stack *stacks; // A hash map.
	size_t bytes;
	uint64_t charge_count;
	uint32_t generation; // Grows with each pin and each fold.
	uint32_t *pins; // A vector of the generations whose stacks are still being read.
	struct stored_stack **folded; // A vector of those that a pin keeps.
};

// The one stack that has @sites, and is otherwise like @model. A short one ends in "[incomplete]".
const struct stack *stack_table_add(struct stack_table *table, const struct stack *model,
				    struct site *const *sites);
void stack_table_charge(struct stack_table *table, const struct stack *stack, int64_t time);

// Start to fetch the memory that charging @stack needs.
void stack_table_prefetch(const struct stack *stack);

/**
 * Keep about @bytes of stacks: the heaviest, and then those charged last. Each of the others gets a
 * successor, which is its innermost frame under "[merged]", and is freed at the next unpin.
 */
void stack_table_fold(struct stack_table *table, size_t bytes);

// @stack itself, unless it has been folded. NULL gives NULL.
const struct stack *stack_successor(const struct stack *stack);

// The stacks that are in the table now last until what this returns is unpinned.
uint32_t stack_table_pin(struct stack_table *table);
void stack_table_unpin(struct stack_table *table, uint32_t pin);

void stack_table_release(struct stack_table *table);
