// The part of a timeline that is on view, divided into columns.
#pragma once

#include <stdbool.h>

#include "sampler/record/span.h"

// With a step of 0, all of the timeline is on view.
struct viewport {
	int64_t start; // NEVER to end with the newest time.
	int64_t step; // The length of a column.
	int columns;
};

static inline bool viewport_equal(struct viewport a, struct viewport b)
{
	return a.start == b.start && a.step == b.step && a.columns == b.columns;
}

// Give @wanted a real start and step within @kept. Columns start on multiples of their step, so
// they stay as they are while the timeline grows.
struct viewport viewport_fit(struct viewport wanted, struct span kept);

// The shortest round step of at least that @length.
int64_t viewport_round_step(int64_t length);

// The rest are for a viewport that has been fitted.
static inline struct span viewport_span(struct viewport viewport)
{
	return (struct span){ viewport.start, viewport.start + viewport.step * viewport.columns };
}

static inline struct span viewport_cell(struct viewport viewport, int column)
{
	int64_t start = viewport.start + viewport.step * column;
	return (struct span){ start, start + viewport.step };
}

// The column that holds @time, or else the nearest.
static inline int viewport_column(struct viewport viewport, int64_t time)
{
	return (int)MIN(MAX(time - viewport.start, 0) / viewport.step, viewport.columns - 1);
}
