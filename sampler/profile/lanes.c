#include "sampler/profile/lanes.h"

#include "sampler/profile/thread_pools.h"

#define ACTIVE_PERCENT 1
#define VERDICT_SLOTS 4093

struct counter {
	struct matcher *matcher;
	struct viewport viewport;
	struct span span; // The part of the viewport that the timeline covers.
	int64_t (*times)[ACTIVITY_COUNT]; // By column, for the track in hand.
	struct verdict {
		const struct stack *stack;
		bool passes;
	} verdicts[VERDICT_SLOTS];
};

// The threads of a pool, or a single one.
struct group {
	const struct lane *first;
	size_t count;
	uint32_t process, oldest;
	bool is_active;
};

static bool stack_passes(struct counter *counter, const struct stack *stack)
{
	struct verdict *verdict = &counter->verdicts[(uintptr_t)stack % VERDICT_SLOTS];
	if (verdict->stack != stack)
		*verdict = (struct verdict){ stack, matcher_passes(counter->matcher, NULL, stack) };
	return verdict->passes;
}

static void count_charge(struct counter *counter, const struct timed_charge *charge)
{
	struct span span = span_overlap(charge->span, counter->span);
	if (!span_length(span))
		return;
	for (int column = viewport_column(counter->viewport, span.start); span_length(span);
	     column++) {
		struct span part = span_overlap(viewport_cell(counter->viewport, column), span);
		counter->times[column][charge->activity] +=
			span_part_within(charge->span, charge->weight.wall, part);
		span.start = part.end;
	}
}

static void count_chunk(struct counter *counter, const struct chunk *chunk, bool all_pass)
{
	struct span span = span_overlap(chunk->bounds, counter->span);
	if (!span_length(span))
		return;
	int column = viewport_column(counter->viewport, span.start);
	if (all_pass && span_equal(span, chunk->bounds) &&
	    span.end <= viewport_cell(counter->viewport, column).end) {
		for (size_t i = 0; i < ACTIVITY_COUNT; i++)
			counter->times[column][i] += chunk->times[i];
		return;
	}
	struct timed_charge charges[CHUNK_CHARGES];
	chunk_unpack(chunk, charges);
	for (size_t i = 0; i < chunk->count; i++) {
		if (all_pass || stack_passes(counter, charges[i].stack))
			count_charge(counter, &charges[i]);
	}
}

// NULL if the track has no time there.
static struct cell *count_cells(struct counter *counter, const struct track *track)
{
	size_t columns = (size_t)counter->viewport.columns;
	memset(counter->times, 0, columns * sizeof(*counter->times));
	bool all_pass = matcher_passes(counter->matcher, &track->status, NULL);
	vec_each(chunk, track->chunks)
		count_chunk(counter, *chunk, all_pass);
	struct cell *cells = NULL;
	for (size_t column = 0; column < columns; column++) {
		struct span cell = viewport_cell(counter->viewport, (int)column);
		int64_t length = span_length(span_overlap(cell, counter->span));
		for (size_t i = 0; i < ACTIVITY_COUNT; i++) {
			int64_t time = counter->times[column][i];
			if (time <= 0)
				continue;
			cells = cells ? cells : XCNEWVEC(struct cell, columns);
			cells[column].parts[i] =
				(uint8_t)howmany(MIN(time, length) * CELL_FULL, length);
		}
	}
	return cells;
}

// Over all of the timeline, so that lanes keep their order when the viewport moves.
static bool is_active(const struct track *track)
{
	int64_t all = 0;
	int64_t idle = 0;
	vec_each(chunk, track->chunks) {
		for (size_t i = 0; i < ACTIVITY_COUNT; i++)
			all += (*chunk)->times[i];
		idle += (*chunk)->times[ACTIVITY_IDLE];
	}
	return all - idle >= all / 100 * ACTIVE_PERCENT;
}

static int compare_pools(const void *left, const void *right)
{
	const struct thread_status *a = &((const struct lane *)left)->track->status;
	const struct thread_status *b = &((const struct lane *)right)->track->status;
	return pool_compare(a, b) ?: COMPARE(a->thread, b->thread);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	return COMPARE(b->is_active, a->is_active)
		       ?: COMPARE(a->process, b->process) ?: COMPARE(a->oldest, b->oldest);
}

// A vector, in order. It sorts the vector @threads.
static struct group *list_groups(struct lane *threads)
{
	vec_sort(threads, compare_pools);
	struct group *groups = NULL;
	for (size_t start = 0, size; start < arrlenu(threads); start += size) {
		const struct thread_status *first = &threads[start].track->status;
		size = 1;
		while (start + size < arrlenu(threads) &&
		       !pool_compare(first, &threads[start + size].track->status))
			size++;
		size = size < MIN_POOL_SIZE ? 1 : size;
		struct group group = { &threads[start], size, first->process, first->thread,
				       false };
		for (size_t i = 0; i < size && !group.is_active; i++)
			group.is_active = is_active(threads[start + i].track);
		arrput(groups, group);
	}
	vec_sort(groups, compare_groups);
	return groups;
}

static struct lane sum_pool(const struct group *group, size_t columns)
{
	struct lane pool = { group->first->track, group->count,
			     .cells = XCNEWVEC(struct cell, columns) };
	for (const struct lane *member = group->first; member < group->first + group->count;
	     member++) {
		for (size_t column = 0; column < columns; column++) {
			uint8_t *parts = pool.cells[column].parts;
			for (size_t i = 0; i < ACTIVITY_COUNT; i++)
				parts[i] = MAX(parts[i], member->cells[column].parts[i]);
		}
	}
	return pool;
}

static bool stall_passes(struct counter *counter, const struct stall *stall)
{
	struct thread_status thread = { .name = stall->thread.name };
	struct thread_status holder = { .name = stall->holder.name };
	return span_length(span_overlap(stall->span, counter->span)) &&
	       (matcher_passes(counter->matcher, &thread, stall->stack) ||
		matcher_passes(counter->matcher, &holder, NULL));
}

struct lanes lanes_count(const struct profile_snapshot *snapshot, struct matcher *matcher,
			 const atomic_bool *cancelled)
{
	const struct timeline *timeline = &snapshot->timeline;
	struct lanes lanes = { .viewport = viewport_fit(matcher->query->viewport, timeline->span) };
	size_t columns = (size_t)lanes.viewport.columns;
	struct counter counter = { matcher, lanes.viewport,
				   span_overlap(viewport_span(lanes.viewport), timeline->span),
				   .times = xcalloc(columns, sizeof(*counter.times)) };
	struct lane *threads = NULL;
	vec_each(track, timeline->tracks) {
		struct cell *cells = *cancelled ? NULL : count_cells(&counter, track);
		if (cells)
			arrput(threads, ((struct lane){ track, .cells = cells }));
	}
	free(counter.times);
	struct group *groups = list_groups(threads);
	vec_each(group, groups) {
		if (group->count > 1)
			arrput(lanes.all, sum_pool(group, columns));
		for (size_t i = 0; i < group->count; i++) {
			arrput(lanes.all, group->first[i]);
			arrlast(lanes.all).is_member = group->count > 1;
		}
	}
	arrfree(groups);
	arrfree(threads);
	vec_each(stall, snapshot->stalls) {
		if (stall_passes(&counter, stall))
			arrput(lanes.stalls, stall);
	}
	return lanes;
}

void lanes_release(struct lanes *lanes)
{
	vec_each(lane, lanes->all)
		free(lane->cells);
	arrfree(lanes->all);
	arrfree(lanes->stalls);
}
