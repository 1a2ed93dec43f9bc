#include "sampler/saved/columns.h"

// A stack's code is this, or how many rows back the same stack is, or RECENT_ROWS plus its number.
#define NEXT_NEW_STACK 0

static int64_t likely_start(const struct column_coder *coder, uint32_t thread)
{
	const struct column_row *last = &coder->last;
	return last->stack && last->thread == thread ? last->start + last->length
						     : coder->batch_end / coder->header->span_unit;
}

// The length of a span, in weight units.
static int64_t likely_wall(const struct column_coder *coder, int64_t length)
{
	return length * coder->header->span_unit / coder->header->weight_unit;
}

static void advance(struct column_coder *coder, const struct column_row *row)
{
	coder->last = *row;
	coder->first_new_stack += row->stack == coder->first_new_stack;
	memmove(coder->recent_stacks + 1, coder->recent_stacks,
		sizeof(coder->recent_stacks) - sizeof(coder->recent_stacks[0]));
	coder->recent_stacks[0] = row->stack;
}

static uint64_t encode_stack(const struct column_coder *coder, uint32_t stack)
{
	if (stack == coder->first_new_stack)
		return NEXT_NEW_STACK;
	for (unsigned back = 1; back <= RECENT_ROWS; back++) {
		if (coder->recent_stacks[back - 1] == stack)
			return back;
	}
	return (uint64_t)RECENT_ROWS + stack;
}

static uint64_t decode_stack(const struct column_coder *coder, uint64_t code)
{
	return code == NEXT_NEW_STACK ? coder->first_new_stack
	       : code <= RECENT_ROWS  ? coder->recent_stacks[code - 1]
				      : code - RECENT_ROWS;
}

// A time either fills most of its span, or little of it.
static uint64_t encode_wall(int64_t wall, int64_t likely)
{
	int64_t missing = likely - wall;
	return (uint64_t)(!missing			   ? 0
			  : missing > 0 && missing <= wall ? 2 * missing - 1
							   : 2 * wall);
}

static int64_t decode_wall(uint64_t code, int64_t likely)
{
	return !code ? likely : code & 1 ? likely - 1 - (int64_t)(code / 2) : (int64_t)(code / 2);
}

void columns_put(struct column_coder *coder, const struct column_row *row, struct proto *lists)
{
	const uint64_t codes[COLUMN_COUNT] = {
		[COLUMN_THREAD] = row->thread - coder->last.thread,
		[COLUMN_STACK] = encode_stack(coder, row->stack),
		[COLUMN_START] = zigzag_encode(row->start - likely_start(coder, row->thread)),
		[COLUMN_LENGTH] = (uint64_t)row->length,
		[COLUMN_WALL] = encode_wall(row->wall, likely_wall(coder, row->length)),
		[COLUMN_CPU] = (uint64_t)(row->cpu - CPU_BY_STATE),
	};
	for (unsigned i = 0; i < coder->column_count; i++)
		proto_append(&lists[i], codes[i]);
	advance(coder, row);
}

static bool is_time(int64_t count, int64_t unit)
{
	int64_t time;
	return count >= 0 && !__builtin_mul_overflow(count, unit, &time) && time <= SAVED_MAX_TIME;
}

bool columns_take(struct column_coder *coder, struct cursor *lists, struct column_row *ret)
{
	uint64_t codes[COLUMN_COUNT] = { 0 };
	for (unsigned i = 0; i < coder->column_count; i++) {
		codes[i] = cursor_uleb(&lists[i]);
		// With that, nothing below overflows.
		if (lists[i].failed || codes[i] > 2 * SAVED_MAX_TIME)
			return false;
	}
	uint64_t thread = coder->last.thread + codes[COLUMN_THREAD];
	uint64_t stack = decode_stack(coder, codes[COLUMN_STACK]);
	*ret = (struct column_row){ .thread = (uint32_t)thread,
				    .stack = (uint32_t)stack,
				    .start = likely_start(coder, (uint32_t)thread) +
					     zigzag_decode(codes[COLUMN_START]),
				    .length = (int64_t)codes[COLUMN_LENGTH],
				    .cpu = (int64_t)codes[COLUMN_CPU] + CPU_BY_STATE };
	if (thread > UINT32_MAX || !stack || stack > UINT32_MAX || ret->start < 0 || !ret->length ||
	    !is_time(ret->start + ret->length, coder->header->span_unit))
		return false;
	ret->wall = decode_wall(codes[COLUMN_WALL], likely_wall(coder, ret->length));
	advance(coder, ret);
	return is_time(ret->wall, coder->header->weight_unit) && ret->cpu <= ret->wall;
}
