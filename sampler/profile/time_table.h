// Time by thread and stack. Every charge is added to it, so it is compact.
#pragma once

#include "sampler/profile/sums.h"

struct time_entry {
	const struct stack *stack;
	uint32_t thread;
	struct weight weight;
};

// Zero-initialise it.
struct time_table {
	struct time_entry *entries; // A vector, in order of their first charge.
	uint32_t *slots; // An open hash table of indexes into that, each plus one.
	size_t slot_count; // A power of two, or 0.
};

bool time_table_has(const struct time_table *table, const struct stack *stack, uint32_t thread);
void time_table_add(struct time_table *table, const struct stack *stack, uint32_t thread,
		    struct weight weight);

// Start to fetch the memory that adding to this entry needs.
void time_table_prefetch(const struct time_table *table, const struct stack *stack,
			 uint32_t thread);

// It is then empty.
void time_table_release(struct time_table *table);
