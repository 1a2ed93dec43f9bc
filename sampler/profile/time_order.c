#include "sampler/profile/time_order.h"

// Without perf, spans are rough, and some have more time than room.
#define MAX_DELAY (100 * MILLISECOND)

// A charge whose span has begun.
struct pending {
	const struct timed_charge *charge;
	int64_t placed; // Of its wall-clock time.
	bool is_exact;
};

// Slices without a gap between them.
struct run {
	size_t count;
	int64_t start, length;
	// Of those that have a place to keep: their length, and how late they are on average.
	int64_t anchored, lateness;
};

struct layout {
	struct pending *pending; // A vector, with the most urgent last.
	struct timed_charge *slices; // A vector.
	struct run *runs; // A vector.
	int64_t now;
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

// Count @length more that is @late, into the average of @run.
static void anchor(struct run *run, int64_t length, int64_t late)
{
	run->anchored += length;
	if (length)
		run->lateness += time_scale(late - run->lateness, length, run->anchored);
}

static void add_slice(struct layout *layout, const struct timed_charge *slice,
		      const struct pending *whole)
{
	struct timed_charge *last = layout->slices ? &arrlast(layout->slices) : NULL;
	bool adjoins = last && last->span.end == slice->span.start;
	if (!adjoins)
		arrput(layout->runs, (struct run){ .start = slice->span.start });
	struct run *run = &arrlast(layout->runs);
	int64_t late = MAX(slice->span.end - whole->charge->span.end, 0);
	anchor(run, late || whole->is_exact ? span_length(slice->span) : 0, late);
	run->length += span_length(slice->span);
	if (adjoins && last->stack == slice->stack && last->activity == slice->activity) {
		timed_charge_merge(last, slice);
	} else {
		arrput(layout->slices, *slice);
		run->count++;
	}
}

// Where it ends if it has all time from now on. Rough spans overlap, even those that look exact.
static int64_t end_of(const struct layout *layout, const struct pending *pending)
{
	const struct timed_charge *charge = pending->charge;
	int64_t end = layout->now + charge->weight.wall - pending->placed;
	if (pending->is_exact && end <= charge->span.end + span_rounding(charge->span))
		return charge->span.end;
	return MIN(deadline_of(pending) + MAX_DELAY, end);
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
		add_slice(layout, &slice, next);
		layout->now = slice.span.end;
		next->placed = part.end;
		if (end <= until)
			(void)arrpop(layout->pending);
	}
}

// Time that found no room belongs in an earlier gap. So each run is to move back by its lateness,
// and one that would then reach into the run before it joins that.
static void join_runs(struct run *runs)
{
	size_t kept = 0;
	vec_each(next, runs) {
		struct run run = *next;
		for (; kept; run = runs[--kept]) {
			struct run *before = &runs[kept - 1];
			int64_t gap = run.start - before->start - before->length;
			if (run.lateness <= gap + before->lateness)
				break;
			anchor(before, run.anchored, run.lateness - gap);
			before->count += run.count;
			before->length += run.length;
		}
		runs[kept++] = run;
	}
	arrsetlen(runs, kept);
}

// Only what @span is too short for is cut.
static void move_back(struct layout *layout, struct span span)
{
	join_runs(layout->runs);
	int64_t limit = span.end;
	for (size_t i = arrlenu(layout->runs); i--;) {
		struct run *run = &layout->runs[i];
		limit = run->start = MIN(run->start - run->lateness, limit - run->length);
	}
	struct timed_charge *slice = layout->slices;
	int64_t now = span.start;
	vec_each(run, layout->runs) {
		now = MAX(now, run->start);
		for (size_t i = 0; i < run->count; i++, slice++) {
			slice->span =
				(struct span){ now, MIN(now + span_length(slice->span), span.end) };
			now = slice->span.end;
		}
	}
}

struct timed_charge *track_in_order(const struct track *track, struct span span)
{
	struct timed_charge *charges = NULL;
	struct track_reader reader = { .track = track, .span = span };
	for (const struct timed_charge *charge; (charge = track_read(&reader));)
		arrput(charges, *charge);
	vec_sort(charges, compare_starts);
	struct layout layout = { .now = span.start };
	vec_each(charge, charges) {
		place_until(&layout, charge->span.start);
		layout.now = charge->span.start;
		add_pending(&layout, charge);
	}
	place_until(&layout, NEVER);
	if (layout.runs)
		move_back(&layout, span);
	arrfree(layout.runs);
	arrfree(layout.pending);
	arrfree(charges);
	return layout.slices;
}
