#include "sampler/saved/coarsening.h"

#define GRAINS_PER_PERIOD 2
#define MAX_POINTS 1024
#define LOOK_BACK 24 // Charges, among which one of the same stack is sought.

// How much more time joined charges may yet show before an instant, and how much less.
struct allowance {
	int32_t more, less;
};

struct coarsening {
	const struct saved_header *header;
	int64_t exact_from; // What ends later stays as it is.
	struct span window; // Only charges in this are joined.
	struct allowance points[MAX_POINTS]; // One for each grain of the window.
};

int64_t coarsening_grain(int64_t period)
{
	int64_t grain = MIN(period, USUAL_SHORTEST_STALL) / GRAINS_PER_PERIOD;
	return MAX(grain / SPAN_GRAIN, 1) * SPAN_GRAIN;
}

// A long wait or run keeps its span, and so does whatever may be the start of a stall.
static bool stays_exact(const struct coarsening *coarsening, const struct saved_row *charge)
{
	int64_t grain = coarsening->header->grain;
	int64_t spare = span_length(charge->span) - charge->weight.wall;
	return charge->span.end > coarsening->exact_from || spare < -grain / 2 ||
	       (charge->weight.wall >= GRAINS_PER_PERIOD * grain && spare < grain / 2);
}

// A charge's time, as it grows from one point to the next.
struct ramp {
	double time, growth, total;
};

static struct ramp ramp_from(const struct saved_row *charge, int64_t time, int64_t step)
{
	double total = (double)charge->weight.wall;
	double density = total / (double)span_length(charge->span);
	return (struct ramp){ density * (double)(time - charge->span.start), density * (double)step,
			      total };
}

static double ramp_next(struct ramp *ramp)
{
	double time = MIN(MAX(ramp->time, 0), ramp->total);
	ramp->time += ramp->growth;
	return time;
}

// Put @later into @earlier, if the allowance covers the time that this moves.
static bool try_to_join(struct coarsening *coarsening, struct saved_row *earlier,
			const struct saved_row *later)
{
	struct saved_row sum = *earlier;
	sum.span = span_union(sum.span, later->span);
	sum.weight.cpu += later->weight.cpu;
	sum.weight.wall += later->weight.wall;
	int64_t step = coarsening->header->grain;
	int64_t first = howmany(sum.span.start - coarsening->window.start, step);
	int64_t time = coarsening->window.start + first * step;
	struct ramp after = ramp_from(&sum, time, step);
	struct ramp before[] = { ramp_from(earlier, time, step), ramp_from(later, time, step) };
	struct allowance left[MAX_POINTS];
	size_t count = 0;
	for (; time < sum.span.end; time += step, count++) {
		double moved = ramp_next(&after) - ramp_next(&before[0]) - ramp_next(&before[1]);
		left[count] = coarsening->points[(size_t)first + count];
		if (moved > left[count].more || -moved > left[count].less)
			return false;
		left[count].more -= (int32_t)MAX(moved, 0);
		left[count].less += (int32_t)MIN(moved, 0);
	}
	memcpy(coarsening->points + first, left, count * sizeof(left[0]));
	*earlier = sum;
	return true;
}

// Whether @charge has been joined with the latest of the @count @kept ones that has its stack.
static bool join(struct coarsening *coarsening, struct saved_row *kept, size_t count,
		 const struct saved_row *charge)
{
	if (stays_exact(coarsening, charge))
		return false;
	for (size_t i = count; i-- && count - i <= LOOK_BACK;) {
		if (kept[i].stack == charge->stack)
			return !kept[i].weight.cpu == !charge->weight.cpu &&
			       kept[i].span.start >= coarsening->window.start &&
			       !stays_exact(coarsening, &kept[i]) &&
			       try_to_join(coarsening, &kept[i], charge);
	}
	return false;
}

// Its middle moves by half a grain at most. A thin charge may shrink by more, since that moves
// little time, and lengths that are rounder take less space.
static void snap(const struct coarsening *coarsening, struct saved_row *charge)
{
	int64_t grain = coarsening->header->grain;
	int64_t length = row_least_length(coarsening->header, charge->weight.wall);
	int64_t slack = (MAX(span_length(charge->span) - length, 0) + grain / 2) / grain * grain;
	int64_t step = grain;
	while (2 * step <= slack / 2 && step / grain * length <= slack)
		step *= 2;
	length += slack / step * step;
	int64_t start =
		(charge->span.start + charge->span.end - length + grain) / 2 / grain * grain;
	if (start + length <= coarsening->exact_from)
		charge->span = (struct span){ start, start + length };
}

size_t coarsen_charges(const struct saved_header *header, struct span batch,
		       struct saved_row *charges, size_t count)
{
	int64_t grain = header->grain;
	if (grain == header->span_unit ||
	    (int64_t)count <= span_length(batch) / (GRAINS_PER_PERIOD * grain) + 2)
		return count;
	struct coarsening coarsening = { .header = header,
					 .exact_from = batch.end - USUAL_SHORTEST_STALL };
	int64_t reach = MIN(2 * span_length(batch), MAX_POINTS * grain);
	coarsening.window = (struct span){ batch.end - reach, batch.end };
	// Late charges get less, since the batch before has moved time there already.
	for (int64_t i = 0; i * grain < reach; i++) {
		bool is_late = coarsening.window.start + i * grain < batch.start;
		int32_t allowed = (int32_t)(is_late ? grain / 2 : grain);
		coarsening.points[i] = (struct allowance){ allowed, allowed };
	}
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		if (!join(&coarsening, charges, kept, &charges[i]))
			charges[kept++] = charges[i];
	}
	for (size_t i = 0; i < kept; i++) {
		if (!stays_exact(&coarsening, &charges[i]))
			snap(&coarsening, &charges[i]);
	}
	return kept;
}
