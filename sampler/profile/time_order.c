#include "sampler/profile/time_order.h"

// Without perf, spans are rough, and some have more time than room.
#define MAX_DELAY (100 * MILLISECOND)

// A charge whose span has begun.
struct pending {
	const struct timed_charge *charge;
	int64_t placed; // Of its wall-clock time.
	bool is_exact;
};

struct layout {
	struct pending *pending; // A vector, with the most urgent last.
	struct timed_charge *slices; // A vector.
	int64_t now, end;
};

static int compare_starts(const void *left, const void *right)
{
	const struct timed_charge *a = left, *b = right;
	int order = COMPARE(a->span.start, b->span.start);
	return order ? order : COMPARE(a->span.end, b->span.end);
}

// An exact wait keeps its place, unless another charge would have to wait too long for it.
static int64_t deadline_of(const struct pending *pending)
{
	return pending->charge->span.end + (pending->is_exact ? 0 : MAX_DELAY);
}

static void add_pending(struct layout *layout, const struct timed_charge *charge)
{
	struct pending added = {
		charge, 0, charge->activity != ACTIVITY_RUNNING && timed_charge_fills_span(charge)
	};
	size_t index = vec_bisect(other, layout->pending, deadline_of(&added) < deadline_of(other));
	vec_insert(layout->pending, index, added);
}

static void add_slice(struct layout *layout, const struct timed_charge *slice)
{
	struct timed_charge *last = layout->slices ? &arrlast(layout->slices) : NULL;
	if (last && last->stack == slice->stack && last->activity == slice->activity &&
	    last->span.end == slice->span.start)
		timed_charge_merge(last, slice);
	else
		arrput(layout->slices, *slice);
}

// Where it ends if it has all time from now on. Rough spans overlap, even those that look exact.
static int64_t end_of(const struct layout *layout, const struct pending *pending)
{
	const struct timed_charge *charge = pending->charge;
	int64_t end = layout->now + charge->weight.wall - pending->placed;
	if (pending->is_exact && end <= charge->span.end + span_rounding(charge->span))
		return charge->span.end;
	return MIN(MIN(deadline_of(pending) + MAX_DELAY, layout->end), end);
}

// Give the time up to @until to the most urgent charges.
static void place_until(struct layout *layout, int64_t until)
{
	while (arrlen(layout->pending) && layout->now < until) {
		struct pending *next = &arrlast(layout->pending);
		struct timed_charge slice = *next->charge;
		struct span whole = { 0, slice.weight.wall };
		int64_t end = end_of(layout, next);
		slice.span = (struct span){ layout->now, MAX(MIN(end, until), layout->now) };
		struct span part = { next->placed, next->placed + span_length(slice.span) };
		part.end = end <= until ? whole.end : MIN(part.end, whole.end);
		slice.weight = weight_within(slice.weight, whole, part);
		add_slice(layout, &slice);
		layout->now = slice.span.end;
		next->placed = part.end;
		if (end <= until)
			(void)arrpop(layout->pending);
	}
}

struct timed_charge *track_in_order(const struct track *track, struct span span)
{
	struct timed_charge *charges = NULL;
	struct track_reader reader = { .track = track, .span = span };
	for (const struct timed_charge *charge; (charge = track_read(&reader));)
		arrput(charges, *charge);
	vec_sort(charges, compare_starts);
	struct layout layout = { .now = span.start, .end = span.end };
	vec_each(charge, charges) {
		place_until(&layout, charge->span.start);
		layout.now = charge->span.start;
		add_pending(&layout, charge);
	}
	place_until(&layout, NEVER);
	arrfree(layout.pending);
	arrfree(charges);
	return layout.slices;
}
