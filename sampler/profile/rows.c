#include "sampler/profile/rows.h"

#include "resolve/base/scoped.h"

static struct row *row_of(struct row_table *table, const struct place *place)
{
	while (arrlenu(table->row_numbers) <= place->id)
		arrput(table->row_numbers, 0);
	if (!table->row_numbers[place->id]) {
		arrput(table->rows, (struct row){ .place = place });
		table->row_numbers[place->id] = (uint32_t)arrlenu(table->rows);
	}
	return &table->rows[table->row_numbers[place->id] - 1];
}

// As far as their brief texts tell.
static bool same_wait(const struct wait *a, const struct wait *b)
{
	return a->variable == b->variable && a->brief == b->brief;
}

void rows_count(struct row_table *table, const struct sample *sample,
		const struct stack_frame *frames, size_t index, enum grouping grouping)
{
	struct row *row = row_of(table, frames[index].line->as[grouping]);
	if (row->counted == sample)
		return;
	row->counted = sample;
	bool own = index == 0;
	row->total += sample->weight;
	row->blocked += sample->blocked;
	if (own) {
		row->self += sample->weight;
		row->self_blocked += sample->blocked;
		const struct wait *wait = sample->stack->wait;
		row->several_waits |=
			wait && row->waiting && !same_wait(wait, row->waiting->stack->wait);
		if (wait && (!row->waiting || sample->weight > row->waiting->weight))
			row->waiting = sample;
	}
	if (!row->hottest || own > row->hottest_is_own ||
	    (own == row->hottest_is_own && sample->weight > row->hottest->weight)) {
		row->hottest = sample;
		row->hottest_is_own = own;
		row->line = frames[index].line;
		row->callee = own ? NULL : frames[index - 1].line;
	}
}

static int compare_totals(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;
	int order = COMPARE(b->total, a->total);
	return order ? order : COMPARE(a->place->id, b->place->id);
}

static int compare_selves(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;
	return a->self != b->self ? COMPARE(b->self, a->self) : compare_totals(a, b);
}

struct row *rows_finish(struct row_table *table, bool by_total)
{
	vec_sort(table->rows, by_total ? compare_totals : compare_selves);
	arrfree(table->row_numbers);
	return TAKE(table->rows);
}
