#include "sampler/record/shared_waits.h"

#include <stdlib.h>

#define ROOT_FRAMES 3 // The last is the thread's own function, or the one that calls main().
#define FUNCTION_SPAN 1024 // Sites have no names yet, so those this close count as one function.
#define CLASS_REACH 1

static bool has_root(const struct stack *stack)
{
	return stack && stack->kind == STACK_WHOLE && stack->depth >= ROOT_FRAMES;
}

static bool have_same_root(const struct stack *a, const struct stack *b)
{
	if (!has_root(a) || !has_root(b))
		return false;
	for (uint32_t i = 1; i <= ROOT_FRAMES; i++) {
		const struct site *one = a->sites[a->depth - i];
		const struct site *other = b->sites[b->depth - i];
		int64_t distance = llabs((int64_t)(one->address.v - other->address.v));
		if (one->image != other->image || distance > (i < ROOT_FRAMES ? 0 : FUNCTION_SPAN))
			return false;
	}
	return true;
}

// The index of the stack that has the root of @stack, or else of the oldest.
static size_t place_of(const struct stack *const *stacks, const struct stack *stack)
{
	size_t i = 0;
	while (i < SHARED_PER_CLASS - 1 && !have_same_root(stacks[i], stack))
		i++;
	return i;
}

void shared_waits_add(struct shared_waits *shared, size_t class, const struct stack *stack)
{
	const struct stack **stacks = shared->stacks[class];
	if (!has_root(stack))
		return;
	for (size_t i = place_of(stacks, stack); i; i--)
		stacks[i] = stacks[i - 1];
	stacks[0] = stack;
}

static const struct stack *find_in(const struct shared_waits *shared, size_t class,
				   const struct stack *own)
{
	if (class >= LENGTH_CLASSES)
		return NULL;
	const struct stack *stack = shared->stacks[class][place_of(shared->stacks[class], own)];
	return have_same_root(stack, own) ? stack : NULL;
}

const struct stack *shared_waits_find(const struct shared_waits *shared, size_t class,
				      const struct stack *own)
{
	const struct stack *stack = NULL;
	for (size_t distance = 0; !stack && distance <= CLASS_REACH; distance++) {
		stack = find_in(shared, class - distance, own);
		stack = stack ? stack : find_in(shared, class + distance, own);
	}
	return stack;
}
