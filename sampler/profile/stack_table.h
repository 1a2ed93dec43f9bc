// A profile's own stacks, which outlast the recorder's epochs.
#pragma once

#include "sampler/record/batch.h"

// Zero-initialise it.
struct stack_table {
	struct stored_stack *stacks; // A hash map.
};

// The one stack that has @sites, and is otherwise like @model. Its wait is copied.
const struct stack *stack_table_add(struct stack_table *table, const struct stack *model,
				    struct site *const *sites);
void stack_table_release(struct stack_table *table);
