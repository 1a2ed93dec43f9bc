#include "ui/live/tally.h"

#include "ui/live/waiting.h"

#define NOTABLE_NAMELESS_PERCENT 2

struct count {
	struct tally *tally;
	const struct term *focus;
	const struct term **lines; // A vector: those of the sample in hand.
	struct board rows, callers, callees, nameless;
	struct tree_builder tree;
};

struct tally *tally_create(struct moment *moment, const struct query *query,
			   struct glossary *glossary)
{
	struct tally *tally = XCNEW(struct tally);
	tally->moment = moment_hold(moment);
	tally->query = *query;
	tally->glossary = glossary;
	return tally;
}

// @places is an open hash table of indexes into the samples, each plus one.
static struct sample *sample_of(struct tally *tally, const struct stack *stack, uint32_t *places,
				size_t size)
{
	size_t at = (size_t)((uintptr_t)stack * UINT64_C(0x9e3779b97f4a7c15) >> 32) % size;
	while (places[at] && tally->samples[places[at] - 1].stack != stack)
		at = (at + 1) % size;
	if (!places[at]) {
		arrput(tally->samples, (struct sample){ .stack = stack });
		places[at] = (uint32_t)arrlenu(tally->samples);
	}
	return &tally->samples[places[at] - 1];
}

static void gather_samples(struct tally *tally, struct sieve *sieve)
{
	const struct charge *charges = tally->moment->charges[tally->query.window];
	size_t size = 2 * arrlenu(charges);
	uint32_t *places = XCNEWVEC(uint32_t, size);
	vec_each(charge, charges) {
		int64_t weight = weight_of(charge->weight, tally->query.cpu_only);
		if (weight <= 0 || tally->cancelled || !sieve_covers(sieve, charge))
			continue;
		tally->unfiltered += weight;
		if (!sieve_passes(sieve, charge))
			continue;
		struct sample *sample = sample_of(tally, charge->stack, places, size);
		sample->weight += weight;
		if (waiting_is_blocked(charge->stack))
			sample->blocked += MAX(weight - charge->weight.cpu, 0);
		tally->total += weight;
		tally->by_kind[charge->stack->kind] += weight;
	}
	free(places);
}

static void count_relatives(struct count *count, const struct sample *sample)
{
	const struct term **lines = count->lines;
	const struct term *focus = count->focus;
	enum grouping kind = focus->kind;
	for (size_t i = 0; i < arrlenu(lines); i++) {
		if (lines[i]->as[kind] != focus)
			continue;
		board_count(&count->rows, sample, lines, i, kind);
		if (i && lines[i - 1]->as[kind] != focus)
			board_count(&count->callees, sample, lines, i - 1, kind);
		if (i + 1 < arrlenu(lines) && lines[i + 1]->as[kind] != focus)
			board_count(&count->callers, sample, lines, i + 1, kind);
	}
}

// The names that a reader misses most are those of the leaf and of its caller.
static void count_nameless(struct count *count, const struct sample *sample)
{
	for (size_t i = 0; i < MIN(arrlenu(count->lines), 2); i++) {
		if (count->lines[i]->as[BY_FUNCTION]->unnamed)
			board_count(&count->nameless, sample, count->lines, i, BY_MODULE);
	}
}

static void count_sample(struct count *count, const struct sample *sample)
{
	const struct query *query = &count->tally->query;
	glossary_trace(count->tally->glossary, sample->stack, query->internals, &count->lines);
	const struct term **lines = count->lines;
	count_nameless(count, sample);
	switch (query->need) {
	case NEED_ROWS:
		for (size_t i = 0; i < arrlenu(lines); i++)
			board_count(&count->rows, sample, lines, i, query->grouping);
		break;
	case NEED_RELATIVES:
		count_relatives(count, sample);
		break;
	case NEED_LINES:
		for (size_t i = 0; i < arrlenu(lines); i++) {
			if (lines[i]->as[BY_FUNCTION] == count->focus)
				board_count(&count->rows, sample, lines, i, BY_LINE);
		}
		break;
	case NEED_TREE:
		tree_builder_add(&count->tree, sample, lines, query->bottom_up);
		break;
	case NEED_CREW:
	case NEED_NOTHING:
		break;
	}
}

static void count_samples(struct tally *tally)
{
	const struct query *query = &tally->query;
	struct count count = { .tally = tally };
	count.focus = query->focus ? glossary_adopt(tally->glossary, query->focus) : NULL;
	vec_each(sample, tally->samples) {
		if (!tally->cancelled)
			count_sample(&count, sample);
	}
	arrfree(count.lines);
	tally->rows = board_finish(&count.rows, query->by_total || query->focus);
	tally->callers = board_finish(&count.callers, true);
	tally->callees = board_finish(&count.callees, true);
	if (tally->cancelled)
		vec_clear(count.tree.paths);
	tally->nodes = tree_builder_finish(&count.tree);
	struct row *nameless = board_finish(&count.nameless, true);
	if (nameless && tally_percent(tally, nameless->total) >= NOTABLE_NAMELESS_PERCENT)
		tally->nameless = nameless->term;
	arrfree(nameless);
}

void tally_count(void *context)
{
	struct tally *tally = context;
	int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct sieve sieve = { .moment = tally->moment,
			       .query = &tally->query,
			       .glossary = tally->glossary };
	gather_samples(tally, &sieve);
	if (tally->query.need == NEED_CREW)
		tally->teams = thread_pools_list(&sieve);
	else if (tally->query.need != NEED_NOTHING)
		count_samples(tally);
	sieve_release(&sieve);
	tally->cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
}

struct profile tally_sums(const struct tally *tally)
{
	struct profile sums = { .stats = tally->moment->stats,
				.total = { tally->total, tally->total } };
	for (size_t kind = 0; kind < ARRAY_SIZE(sums.by_kind); kind++)
		sums.by_kind[kind] = (struct weight){ tally->by_kind[kind], tally->by_kind[kind] };
	return sums;
}

void tally_destroy(struct tally *tally)
{
	if (!tally)
		return;
	arrfree(tally->samples);
	arrfree(tally->rows);
	arrfree(tally->callers);
	arrfree(tally->callees);
	arrfree(tally->nodes);
	thread_pools_free(tally->teams);
	moment_drop(tally->moment);
	free(tally);
}
