// A part of a recording's time.
#pragma once

#include <stdint.h>
#include <sys/param.h>

#include "resolve/base/clock.h"

#define SPAN_GRAIN (100 * MICROSECOND) // In a batch, every span starts and ends on a multiple.

// It holds @start, and not @end.
struct span {
	int64_t start, end;
};

static inline int64_t span_length(struct span span)
{
	return span.end - span.start;
}

static inline bool span_equal(struct span a, struct span b)
{
	return a.start == b.start && a.end == b.end;
}

// Its length is 0 if they do not overlap.
static inline struct span span_overlap(struct span a, struct span b)
{
	int64_t start = MAX(a.start, b.start);
	return (struct span){ start, MAX(MIN(a.end, b.end), start) };
}

// The shortest span that holds both.
static inline struct span span_union(struct span a, struct span b)
{
	return (struct span){ MIN(a.start, b.start), MAX(a.end, b.end) };
}

// The part of @amount that @part is of @whole, which is not 0.
static inline int64_t time_scale(int64_t amount, int64_t part, int64_t whole)
{
	return amount == whole ? part
	       : part == whole ? amount
			       : (int64_t)((double)amount * (double)part / (double)whole);
}

// Of an @amount that is spread evenly over @span, the part before @time.
static inline int64_t span_part_before(struct span span, int64_t amount, int64_t time)
{
	if (time <= span.start || time >= span.end)
		return time <= span.start ? 0 : amount;
	return time_scale(amount, time - span.start, span_length(span));
}

// The same, within @range. The parts of ranges that adjoin add up exactly.
static inline int64_t span_part_within(struct span span, int64_t amount, struct span range)
{
	return span_part_before(span, amount, range.end) -
	       span_part_before(span, amount, range.start);
}
