#include "sampler/record/mixed_waits.h"

#define KEPT_WEIGHT (15.0F / 16) // At each observation.

static struct mixed_wait *find(struct mixed_waits *waits, const struct stack *stack)
{
	for (struct mixed_wait *kind = waits->kinds; kind < waits->kinds + MIXED_WAITS; kind++) {
		if (kind->stack && stacks_have_same_sites(kind->stack, stack))
			return kind;
	}
	return NULL;
}

static struct mixed_wait *make_room(struct mixed_waits *waits)
{
	struct mixed_wait *lightest = waits->kinds;
	for (struct mixed_wait *kind = waits->kinds; kind < waits->kinds + MIXED_WAITS; kind++) {
		if (!kind->stack)
			return kind;
		lightest = kind->weight < lightest->weight ? kind : lightest;
	}
	*lightest = (struct mixed_wait){ 0 };
	return lightest;
}

void mixed_waits_learn(struct mixed_waits *waits, const struct stack *stack, uint64_t place)
{
	// Callers of the same depth share a place, and the latest has it.
	for (struct mixed_wait *kind = waits->kinds; kind < waits->kinds + MIXED_WAITS; kind++) {
		if (kind->place == place)
			kind->place = 0;
	}
	struct mixed_wait *kind = find(waits, stack) ?: make_room(waits);
	kind->stack = stack;
	kind->place = place;
}

const struct stack *mixed_waits_recall(const struct mixed_waits *waits, uint64_t place)
{
	for (size_t i = 0; i < MIXED_WAITS; i++) {
		if (waits->kinds[i].place == place)
			return waits->kinds[i].stack;
	}
	return NULL;
}

void mixed_waits_observe(struct mixed_waits *waits, const struct stack *stack, int64_t weight)
{
	for (struct mixed_wait *kind = waits->kinds; kind < waits->kinds + MIXED_WAITS; kind++)
		kind->weight *= KEPT_WEIGHT;
	struct mixed_wait *observed = find(waits, stack);
	waits->is_current = observed;
	if (observed)
		observed->weight += (float)weight;
}

const struct stack *mixed_waits_assign(struct mixed_waits *waits, int64_t length)
{
	float total = 0;
	for (struct mixed_wait *kind = waits->kinds; kind < waits->kinds + MIXED_WAITS; kind++)
		total += kind->weight;
	if (!waits->is_current || total <= 0)
		return NULL;
	struct mixed_wait *neediest = waits->kinds;
	for (struct mixed_wait *kind = waits->kinds; kind < waits->kinds + MIXED_WAITS; kind++) {
		kind->credit += (float)length * kind->weight / total;
		if (kind->weight > 0 && (neediest->weight <= 0 || kind->credit > neediest->credit))
			neediest = kind;
	}
	neediest->credit -= (float)length;
	return neediest->stack;
}
