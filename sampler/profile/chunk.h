// Timed charges, packed into about ten bytes each. A chunk never changes, so it can be shared.
#pragma once

#include "resolve/base/containers.h"
#include "sampler/profile/sums.h"

#define CHUNK_CHARGES 64

// The weight is spread evenly over the span, which is never empty.
struct timed_charge {
	struct span span;
	const struct stack *stack;
	struct weight weight;
	enum activity activity; // Once the stack has been folded, it no longer tells.
};

// How far a time that fills @span may be from its length. Spans are rounded, and weights are not.
static inline int64_t span_rounding(struct span span)
{
	return 2 * SPAN_GRAIN + span_length(span) / 1000;
}

// Whether the thread did nothing else in that span.
static inline bool timed_charge_fills_span(const struct timed_charge *charge)
{
	return llabs(charge->weight.wall - span_length(charge->span)) <=
	       span_rounding(charge->span);
}

static inline void timed_charge_merge(struct timed_charge *sum, const struct timed_charge *charge)
{
	sum->span = span_union(sum->span, charge->span);
	weight_add(&sum->weight, charge->weight);
}

struct chunk {
	struct span bounds; // Of all its charges.
	int64_t times[ACTIVITY_COUNT]; // Sums of wall-clock time, which spare a coarse view the
				       // unpacking.
	int64_t cpu;
	uint32_t holders;
	uint16_t size; // Of all of it, in bytes.
	uint8_t count, stack_count;
	const struct stack *stacks[]; // The packed charges follow.
};

// Of 1 to CHUNK_CHARGES charges, whose spans are in whole SPAN_GRAINs. It has one holder.
// Only one thread may hold and drop chunks.
struct chunk *chunk_pack(const struct timed_charge *charges, size_t count);
struct chunk *chunk_hold(struct chunk *chunk);
void chunk_drop(struct chunk *chunk);

// Fills in as many as the chunk's count.
void chunk_unpack(const struct chunk *chunk, struct timed_charge *ret);

// Takes @chunk, and returns one in which each stack that has been folded is its successor.
struct chunk *chunk_replace_folded(struct chunk *chunk);
