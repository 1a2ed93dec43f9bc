#include "sampler/profile/chunk.h"

#include "resolve/base/cursor.h"
#include "sampler/profile/stack_table.h"

// A charge is a byte of flags and activity, the index of its stack, its distance from the one
// before, its length, and whichever of its two weights the flags do not give.
#define MAX_PACKED_SIZE (2 + 4 * MAX_ULEB_SIZE)
#define STACK_SLOTS 509

enum {
	ACTIVITY_MASK = 0x0f,
	FILLS_SPAN = 0x10,
	ALL_ON_CPU = 0x20,
	ALL_OFF_CPU = 0x40,
	STARTS_EARLIER = 0x80, // Than the one before ends.
};

static uint8_t *pack_charge(uint8_t *at, const struct timed_charge *charge, uint8_t stack,
			    int64_t last_end)
{
	struct weight weight = charge->weight;
	int64_t length = span_length(charge->span);
	uint8_t flags = (uint8_t)(charge->activity | (weight.wall == length ? FILLS_SPAN : 0) |
				  (weight.cpu == weight.wall ? ALL_ON_CPU : 0) |
				  (weight.cpu ? 0 : ALL_OFF_CPU) |
				  (charge->span.start < last_end ? STARTS_EARLIER : 0));
	*at++ = flags;
	*at++ = stack;
	at += store_uleb(at, (uint64_t)(llabs(charge->span.start - last_end) / SPAN_GRAIN));
	at += store_uleb(at, (uint64_t)(length / SPAN_GRAIN));
	if (!(flags & FILLS_SPAN))
		at += store_uleb(at, (uint64_t)weight.wall);
	if (!(flags & (ALL_ON_CPU | ALL_OFF_CPU)))
		at += store_uleb(at, (uint64_t)weight.cpu);
	return at;
}

struct chunk *chunk_pack(const struct timed_charge *charges, size_t count)
{
	struct chunk head = { .bounds = charges->span, .holders = 1, .count = (uint8_t)count };
	const struct stack *stacks[CHUNK_CHARGES];
	uint8_t slots[STACK_SLOTS] = { 0 }; // An open hash table of indexes into those, plus one.
	uint8_t bytes[CHUNK_CHARGES * MAX_PACKED_SIZE], *end = bytes;
	for (size_t i = 0; i < count; i++) {
		size_t at = (uintptr_t)charges[i].stack % STACK_SLOTS;
		while (slots[at] && stacks[slots[at] - 1] != charges[i].stack)
			at = (at + 1) % STACK_SLOTS;
		if (!slots[at]) {
			stacks[head.stack_count++] = charges[i].stack;
			slots[at] = head.stack_count;
		}
		end = pack_charge(end, &charges[i], slots[at] - 1, i ? charges[i - 1].span.end : 0);
		head.bounds = span_union(head.bounds, charges[i].span);
		head.times[charges[i].activity] += charges[i].weight.wall;
		head.cpu += charges[i].weight.cpu;
	}
	size_t stacks_size = head.stack_count * sizeof(stacks[0]);
	head.size = (uint16_t)(sizeof(head) + stacks_size + (size_t)(end - bytes));
	struct chunk *chunk = xmalloc(head.size);
	*chunk = head;
	memcpy(mempcpy(chunk->stacks, stacks, stacks_size), bytes, (size_t)(end - bytes));
	return chunk;
}

struct chunk *chunk_hold(struct chunk *chunk)
{
	chunk->holders++;
	return chunk;
}

void chunk_drop(struct chunk *chunk)
{
	if (!--chunk->holders)
		free(chunk);
}

void chunk_unpack(const struct chunk *chunk, struct timed_charge *ret)
{
	struct cursor cursor = { .bytes = { (const uint8_t *)chunk, chunk->size },
				 .offset = offsetof(struct chunk, stacks) +
					   chunk->stack_count * sizeof(ret->stack) };
	int64_t last_end = 0;
	for (struct timed_charge *charge = ret; charge < ret + chunk->count; charge++) {
		uint64_t flags = cursor_uint(&cursor, 1);
		charge->activity = flags & ACTIVITY_MASK;
		charge->stack = chunk->stacks[cursor_uint(&cursor, 1)];
		int64_t distance = (int64_t)cursor_uleb(&cursor) * SPAN_GRAIN;
		int64_t length = (int64_t)cursor_uleb(&cursor) * SPAN_GRAIN;
		charge->span.start = last_end + (flags & STARTS_EARLIER ? -distance : distance);
		charge->span.end = last_end = charge->span.start + length;
		charge->weight.wall = flags & FILLS_SPAN ? length : (int64_t)cursor_uleb(&cursor);
		charge->weight.cpu = flags & ALL_ON_CPU	   ? charge->weight.wall
				     : flags & ALL_OFF_CPU ? 0
							   : (int64_t)cursor_uleb(&cursor);
	}
}

struct chunk *chunk_replace_folded(struct chunk *chunk)
{
	for (size_t i = 0; i < chunk->stack_count; i++) {
		if (stack_successor(chunk->stacks[i]) == chunk->stacks[i])
			continue;
		if (chunk->holders > 1) {
			chunk->holders--;
			chunk = xmemdup(chunk, chunk->size, chunk->size);
			chunk->holders = 1;
		}
		chunk->stacks[i] = stack_successor(chunk->stacks[i]);
	}
	return chunk;
}
