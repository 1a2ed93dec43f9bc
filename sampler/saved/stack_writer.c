#include "sampler/saved/stack_writer.h"

#include "resolve/base/word_hash.h"
#include "sampler/saved/schema.h"

#define MIN_SLOTS 256

struct stack_slot {
	const struct stack *stack;
	uint32_t number;
};

// It is a change to @before, which is the wait of the stack @base, or NULL with 0.
static void put_wait(struct stack_writer *writer, struct proto *message, const struct wait *wait,
		     uint32_t base, const struct wait *before)
{
	struct proto nested = { 0 };
	proto_put_number(&nested, WAIT_BASE, base);
	if (wait->variable != (before ? before->variable : NULL))
		proto_put_any_number(
			&nested, WAIT_VARIABLE,
			wait->variable ? site_writer_number(writer->sites, wait->variable) : 0);
	fields_put(&nested, wait_fields, wait, before);
	proto_put_nested(message, FIELD_OF_WAIT, &nested);
}

void stack_writer_put_wait(struct stack_writer *writer, struct proto *message,
			   const struct wait *wait, const struct stack *like)
{
	if (like && like->wait && like->wait->kind == wait->kind)
		put_wait(writer, message, wait, stack_writer_number(writer, like), like->wait);
	else
		put_wait(writer, message, wait, 0, NULL);
}

// Without the "[incomplete]" that the profile has added.
static uint32_t own_depth(const struct stack *stack)
{
	return stack->depth - (stack->kind == STACK_SHORT);
}

// 0 is the outermost.
static const struct site *site_at(const struct stack *stack, uint32_t level)
{
	return stack->sites[own_depth(stack) - 1 - level];
}

static uint32_t count_shared(const struct stack *a, const struct stack *b)
{
	uint32_t count = 0;
	while (count < MIN(own_depth(a), own_depth(b)) && site_at(a, count) == site_at(b, count))
		count++;
	return count;
}

// The hash of some outermost sites is the sum of these, so that one can be taken off again.
static uint32_t hash_level(const struct stack *stack, uint32_t level)
{
	const uintptr_t key[] = { site_at(stack, level)->id + 1, level, 0 };
	return hash_words(key, sizeof(key));
}

// The number of an earlier stack that is likely to share the most outer sites with the newest; or
// 0.
static uint32_t find_base(struct stack_writer *writer)
{
	const struct stack *stack = arrlast(writer->stacks);
	uint32_t number = (uint32_t)arrlenu(writer->stacks);
	uint32_t hash = 0;
	for (uint32_t level = 0; level < own_depth(stack); level++)
		hash += hash_level(stack, level);
	for (uint32_t shared = own_depth(stack); shared; hash -= hash_level(stack, --shared)) {
		uint32_t *slot = &writer->bases[hash >> (32 - BASE_BITS)];
		uint32_t base = *slot;
		*slot = number;
		if (base && base != number &&
		    count_shared(stack, writer->stacks[base - 1]) >= shared)
			return base;
	}
	return 0;
}

static void define(struct stack_writer *writer, const struct stack *stack)
{
	arrput(writer->stacks, stack);
	arrput(writer->states, stack->state);
	writer->frames += own_depth(stack) + 1;
	uint32_t base = find_base(writer);
	uint32_t shared = base ? count_shared(stack, writer->stacks[base - 1]) : 0;
	struct proto message = { 0 };
	struct proto sites = { 0 };
	fields_put(&message, stack_fields, stack, NULL);
	if (stack->wait)
		put_wait(writer, &message, stack->wait, 0, NULL);
	proto_put_number(&message, STACK_BASE, base ? arrlenu(writer->stacks) - base : 0);
	proto_put_number(&message, STACK_SHARED, shared);
	for (uint32_t i = 0; i < own_depth(stack) - shared; i++)
		proto_append(&sites, site_writer_number(writer->sites, stack->sites[i]));
	proto_put_nested(&message, STACK_SITES, &sites);
	proto_put_nested(writer->batch, BATCH_STACK, &message);
}

// That of @stack, or the free one where it belongs.
static struct stack_slot *find_slot(const struct stack_writer *writer, const struct stack *stack)
{
	size_t at = hash_words(&stack, sizeof(stack)) & (writer->slot_count - 1);
	while (writer->slots[at].stack && writer->slots[at].stack != stack)
		at = (at + 1) & (writer->slot_count - 1);
	return &writer->slots[at];
}

static void grow(struct stack_writer *writer)
{
	free(writer->slots);
	writer->slot_count = MAX(2 * writer->slot_count, MIN_SLOTS);
	writer->slots = XCNEWVEC(struct stack_slot, writer->slot_count);
	uint32_t number = 0;
	vec_each(stack, writer->stacks)
		*find_slot(writer, *stack) = (struct stack_slot){ *stack, ++number };
}

uint32_t stack_writer_number(struct stack_writer *writer, const struct stack *stack)
{
	if (!stack)
		return 0;
	if (arrlenu(writer->stacks) >= writer->slot_count / 4 * 3)
		grow(writer);
	struct stack_slot *slot = find_slot(writer, stack);
	if (!slot->stack) {
		define(writer, stack);
		*slot = (struct stack_slot){ stack, (uint32_t)arrlenu(writer->stacks) };
	}
	return slot->number;
}

void stack_writer_release(struct stack_writer *writer)
{
	arrfree(writer->stacks);
	arrfree(writer->states);
	free(writer->slots);
}
