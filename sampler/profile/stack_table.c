#include "sampler/profile/stack_table.h"

#include "resolve/base/containers.h"

// The stack's wait follows its sites. The key is all from the stack's kind on.
struct stored_stack {
	UT_hash_handle hh;
	struct stack stack;
};

const struct stack *stack_table_add(struct stack_table *table, const struct stack *model,
				    struct site *const *sites)
{
	size_t sites_size = model->depth * sizeof(struct site *);
	size_t tail_size = sites_size + (model->wait ? sizeof(struct wait) : 0);
	size_t key_size = sizeof(struct stack) - offsetof(struct stack, kind) + tail_size;
	struct stored_stack *stored = xcalloc(1, sizeof(*stored) + tail_size), *known;
	struct stack *stack = &stored->stack;
	*stack = *model;
	memcpy(stack->sites, sites, sites_size);
	if (model->wait)
		stack->wait = memcpy(stack->sites + stack->depth, model->wait, sizeof(struct wait));
	HASH_FIND(hh, table->stacks, &stack->kind, key_size, known);
	if (known) {
		free(stored);
		return &known->stack;
	}
	HASH_ADD_KEYPTR(hh, table->stacks, &stack->kind, key_size, stored);
	return stack;
}

void stack_table_release(struct stack_table *table)
{
	hash_release(table->stacks, free);
}
