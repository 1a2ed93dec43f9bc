#include "sampler/profile/viewport.h"

#include "resolve/base/containers.h"

int64_t viewport_round_step(int64_t length)
{
	static const int64_t factors[] = { 10, 12, 15, 20, 25, 30, 40, 50, 60, 80 };
	for (int64_t unit = SPAN_GRAIN;; unit *= 10) {
		for (size_t i = 0; i < ARRAY_SIZE(factors); i++) {
			if (factors[i] * unit >= length)
				return factors[i] * unit;
		}
	}
}

struct viewport viewport_fit(struct viewport wanted, struct span kept)
{
	int columns = MAX(wanted.columns, 2);
	// The first column may start before the timeline.
	int64_t widest =
		viewport_round_step(howmany(span_length(kept), columns - (kept.start > 0)));
	int64_t step = wanted.step ? MIN(wanted.step, widest) : widest;
	int64_t start = MIN(wanted.start, roundup(kept.end, step) - step * columns);
	return (struct viewport){ MAX(start, kept.start) / step * step, step, columns };
}
