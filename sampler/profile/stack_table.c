#include "sampler/profile/stack_table.h"

#include "resolve/base/word_hash.h"

#define MERGED_DEPTH 3 // A leaf, "[merged]" and "[incomplete]".

// The stack's wait follows its sites. The key is all from the stack's kind on.
struct stored_stack {
	UT_hash_handle hh;
	int64_t time;
	uint64_t last_charge;
	uint32_t first_generation, last_generation;
	const struct stack *successor;
	struct stack stack;
};

static struct stored_stack *stored_of(const struct stack *stack)
{
	return (struct stored_stack *)((const char *)stack - offsetof(struct stored_stack, stack));
}

static size_t size_of(const struct stored_stack *stored)
{
	return offsetof(struct stored_stack, stack.kind) + stored->hh.keylen;
}

const struct stack *stack_table_add(struct stack_table *table, const struct stack *model,
				    struct site *const *sites)
{
	uint32_t depth = model->depth + (model->kind == STACK_SHORT);
	size_t size = sizeof(struct stored_stack) + depth * sizeof(struct site *) +
		      (model->wait ? sizeof(struct wait) : 0);
	struct stored_stack *stored = xcalloc(1, size), *known;
	struct stack *stack = &stored->stack;
	*stack = *model;
	stack->depth = depth;
	memcpy(stack->sites, sites, model->depth * sizeof(struct site *));
	if (model->kind == STACK_SHORT)
		stack->sites[model->depth] = site_table_label(table->sites, "[incomplete]");
	if (model->wait)
		stack->wait = memcpy(stack->sites + depth, model->wait, sizeof(struct wait));
	size_t key_size = size - offsetof(struct stored_stack, stack.kind);
	HASH_FIND(hh, table->stacks, &stack->kind, key_size, known);
	if (known) {
		free(stored);
		return &known->stack;
	}
	stored->first_generation = table->generation;
	HASH_ADD_KEYPTR(hh, table->stacks, &stack->kind, key_size, stored);
	table->bytes += size;
	return stack;
}

void stack_table_charge(struct stack_table *table, const struct stack *stack, int64_t time)
{
	stored_of(stack)->time += time;
	stored_of(stack)->last_charge = ++table->charge_count;
}

void stack_table_prefetch(const struct stack *stack)
{
	__builtin_prefetch(&stored_of(stack)->time);
	__builtin_prefetch(&stack->state);
}

static int compare_last_charges(const void *left, const void *right)
{
	return COMPARE((*(struct stored_stack *const *)right)->last_charge,
		       (*(struct stored_stack *const *)left)->last_charge);
}

static int compare_times(const void *left, const void *right)
{
	int order = COMPARE((*(struct stored_stack *const *)right)->time,
			    (*(struct stored_stack *const *)left)->time);
	return order ? order : compare_last_charges(left, right);
}

// Sort the vector @stacks, and drop from it the first ones that fit in @bytes.
static void spare_first(struct stored_stack **stacks, int (*compare)(const void *, const void *),
			size_t bytes)
{
	vec_sort(stacks, compare);
	size_t count = 0;
	while (count < arrlenu(stacks) && size_of(stacks[count]) <= bytes)
		bytes -= size_of(stacks[count++]);
	if (count)
		arrdeln(stacks, 0, count);
}

void stack_table_fold(struct stack_table *table, size_t bytes)
{
	struct stored_stack **victims = NULL;
	hash_each(stored, table->stacks) {
		if (stored->stack.depth > MERGED_DEPTH || stored->stack.wait)
			arrput(victims, stored);
	}
	spare_first(victims, compare_times, bytes / 4 * 3);
	spare_first(victims, compare_last_charges, bytes / 4);
	struct site *merged = site_table_label(table->sites, "[merged]");
	vec_each(entry, victims) {
		struct stored_stack *stored = *entry;
		const struct stack *stack = &stored->stack;
		struct stack model = { .kind = stack->kind, .state = stack->state, .depth = 2 };
		stored->successor = stack_table_add(table, &model,
						    (struct site *[]){ stack->sites[0], merged });
		stored->last_generation = table->generation;
		table->bytes -= size_of(stored);
		HASH_DEL(table->stacks, stored);
		arrput(table->folded, stored);
	}
	arrfree(victims);
	table->generation++;
}

const struct stack *stack_successor(const struct stack *stack)
{
	return stack && stored_of(stack)->successor ? stored_of(stack)->successor : stack;
}

uint32_t stack_table_pin(struct stack_table *table)
{
	arrput(table->pins, table->generation);
	return table->generation++;
}

static bool is_pinned(const struct stack_table *table, const struct stored_stack *stored)
{
	vec_each(pin, table->pins) {
		if (*pin >= stored->first_generation && *pin <= stored->last_generation)
			return true;
	}
	return false;
}

void stack_table_unpin(struct stack_table *table, uint32_t pin)
{
	size_t index = 0;
	while (table->pins[index] != pin)
		index++;
	arrdelswap(table->pins, index);
	for (size_t i = arrlenu(table->folded); i--;) {
		if (!is_pinned(table, table->folded[i])) {
			free(table->folded[i]);
			arrdelswap(table->folded, i);
		}
	}
}

void stack_table_release(struct stack_table *table)
{
	hash_release(table->stacks, free);
	arrfree(table->pins);
	arrfree(table->folded);
}
