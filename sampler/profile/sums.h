// Time, summed by the kind of its stack.
#pragma once

#include "sampler/record/batch.h"

struct time_sums {
	struct weight total;
	struct weight by_kind[STACK_LABEL + 1]; // Without "[waiting for a CPU]" by itself.
	int64_t queued; // Waiting for a CPU.
};

static inline void weight_add(struct weight *sum, struct weight weight)
{
	sum->cpu += weight.cpu;
	sum->wall += weight.wall;
}

static inline int64_t weight_of(struct weight weight, bool cpu_only)
{
	return cpu_only ? weight.cpu : weight.wall;
}

static inline void time_sums_add(struct time_sums *sums, const struct charge *charge)
{
	weight_add(&sums->total, charge->weight);
	if (charge->stack->state == STACK_QUEUED)
		sums->queued += charge->weight.wall;
	if (charge->stack->state != STACK_QUEUED || charge->stack->kind != STACK_LABEL)
		weight_add(&sums->by_kind[charge->stack->kind], charge->weight);
}

static inline void time_sums_merge(struct time_sums *sums, const struct time_sums *other)
{
	weight_add(&sums->total, other->total);
	for (size_t kind = 0; kind <= STACK_LABEL; kind++)
		weight_add(&sums->by_kind[kind], other->by_kind[kind]);
	sums->queued += other->queued;
}

// Of the time that has a stack, the percentage with a whole one, rounded down. 0 if there is none.
static inline int time_sums_percent_complete(const struct time_sums *sums, bool cpu_only)
{
	double whole = (double)weight_of(sums->by_kind[STACK_WHOLE], cpu_only);
	double all = whole + (double)weight_of(sums->by_kind[STACK_SHORT], cpu_only);
	return all > 0 ? (int)(100 * (whole / all)) : 0;
}
