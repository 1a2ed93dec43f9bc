#include "sampler/profile/tally.h"

#include "resolve/base/clock.h"
#include "sampler/profile/span_threads.h"

#define NOTABLE_NAMELESS_PERCENT 2

struct count {
	struct tally *tally;
	struct stack_frame *frames; // A vector: those of the sample in hand.
	struct row_table rows, callers, callees, nameless;
	struct tree_builder tree;
};

struct tally *tally_create(struct profile_snapshot *snapshot, const struct query *query)
{
	struct tally *tally = XCNEW(struct tally);
	tally->snapshot = profile_snapshot_hold(snapshot);
	tally->query = *query;
	return tally;
}

struct thread_time *tally_thread(const struct tally *tally, uint32_t number)
{
	const struct profile_thread *thread = threads_find(tally->snapshot->threads, number);
	return thread ? &tally->threads[thread - tally->snapshot->threads] : NULL;
}

// @slots is an open hash table of indexes into the samples, each plus one.
static struct sample *sample_of(struct tally *tally, const struct stack *stack, uint32_t *slots,
				size_t size)
{
	size_t at = (size_t)((uintptr_t)stack * UINT64_C(0x9e3779b97f4a7c15) >> 32) % size;
	while (slots[at] && tally->samples[slots[at] - 1].stack != stack)
		at = (at + 1) % size;
	if (!slots[at]) {
		arrput(tally->samples, (struct sample){ .stack = stack });
		slots[at] = (uint32_t)arrlenu(tally->samples);
	}
	return &tally->samples[slots[at] - 1];
}

struct group *tally_list_groups(const struct tally *tally, enum process_grouping grouping)
{
	return groups_list(&(struct group_input){ tally->snapshot, tally->threads, tally->charges,
						  tally->query.internals },
			   grouping);
}

bool tally_holds_track(const struct tally *tally, const struct track *track)
{
	return scope_holds(&tally->query.scope, &track->status);
}

// A vector with a charge for each thread and stack in the query's span.
static struct charge *sum_span(struct tally *tally)
{
	struct charge *charges = NULL;
	vec_each(track, tally->snapshot->timeline.tracks) {
		tally->span_cpu += track_cpu(track, tally_span(tally));
		if (tally_holds_track(tally, track) && !tally->cancelled)
			track_sum(track, tally_span(tally), &charges);
	}
	return charges;
}

static void select_charges(struct tally *tally, const struct charge *charges,
			   struct matcher *matcher)
{
	const struct query *query = &tally->query;
	vec_each(thread, tally->snapshot->threads) {
		bool held = scope_holds(&query->scope, &thread->status);
		arrput(tally->threads,
		       ((struct thread_time){ .status = held ? &thread->status : NULL }));
	}
	size_t size = 2 * arrlenu(charges);
	uint32_t *slots = XCNEWVEC(uint32_t, size);
	vec_each(charge, charges) {
		int64_t weight = weight_of(charge->weight, query->cpu_only);
		struct thread_time *thread = tally_thread(tally, charge->thread);
		// A span's charges have been chosen by the timeline, which knows more threads.
		bool in_scope = thread ? thread->status != NULL
				       : query->scope.kind == SCOPE_ALL || span_length(query->span);
		if (weight <= 0 || tally->cancelled || !in_scope)
			continue;
		tally->unfiltered += weight;
		if (!matcher_passes(matcher, thread ? thread->status : NULL, charge->stack))
			continue;
		struct sample *sample = sample_of(tally, charge->stack, slots, size);
		sample->weight += weight;
		if (charge->stack->state != STACK_RUNNING)
			sample->blocked += MAX(weight - charge->weight.cpu, 0);
		arrput(tally->charges, *charge);
		time_sums_add(&tally->sums, charge);
		if (thread)
			time_sums_add(&thread->sums, charge);
	}
	tally->total = weight_of(tally->sums.total, query->cpu_only);
	free(slots);
}

static void count_relatives(struct count *count, const struct sample *sample)
{
	const struct stack_frame *frames = count->frames;
	const struct place *focus = count->tally->query.focus;
	enum grouping kind = focus->kind;
	for (size_t i = 0; i < arrlenu(frames); i++) {
		if (frames[i].line->as[kind] != focus)
			continue;
		rows_count(&count->rows, sample, frames, i, kind);
		if (i && frames[i - 1].line->as[kind] != focus)
			rows_count(&count->callees, sample, frames, i - 1, kind);
		if (i + 1 < arrlenu(frames) && frames[i + 1].line->as[kind] != focus)
			rows_count(&count->callers, sample, frames, i + 1, kind);
	}
}

// The names that a reader misses most are those of the leaf and of its caller.
static void count_nameless(struct count *count, const struct sample *sample)
{
	for (size_t i = 0; i < MIN(arrlenu(count->frames), 2); i++) {
		if (count->frames[i].line->as[BY_FUNCTION]->unnamed)
			rows_count(&count->nameless, sample, count->frames, i, BY_MODULE);
	}
}

static void count_sample(struct count *count, const struct sample *sample)
{
	const struct query *query = &count->tally->query;
	stack_list_frames(sample->stack, query->internals, &count->frames);
	const struct stack_frame *frames = count->frames;
	count_nameless(count, sample);
	switch (query->need) {
	case NEED_ROWS:
		for (size_t i = 0; i < arrlenu(frames); i++)
			rows_count(&count->rows, sample, frames, i, query->grouping);
		break;
	case NEED_RELATIVES:
		count_relatives(count, sample);
		break;
	case NEED_LINES:
		for (size_t i = 0; i < arrlenu(frames); i++) {
			if (frames[i].line->as[BY_FUNCTION] == query->focus)
				rows_count(&count->rows, sample, frames, i, BY_LINE);
		}
		break;
	case NEED_TREE:
		tree_builder_add(&count->tree, sample, frames, query->bottom_up);
		break;
	case NEED_POOLS:
	case NEED_GROUPS:
	case NEED_LANES:
	case NEED_NOTHING:
		break;
	}
}

static void count_samples(struct tally *tally)
{
	const struct query *query = &tally->query;
	struct count count = { .tally = tally };
	vec_each(sample, tally->samples) {
		if (!tally->cancelled)
			count_sample(&count, sample);
	}
	arrfree(count.frames);
	tally->rows = rows_finish(&count.rows, query->by_total || query->focus);
	tally->callers = rows_finish(&count.callers, true);
	tally->callees = rows_finish(&count.callees, true);
	if (tally->cancelled)
		vec_clear(count.tree.paths);
	tally->nodes = tree_builder_finish(&count.tree);
	struct row *nameless = rows_finish(&count.nameless, true);
	if (nameless && tally_percent(tally, nameless->total) >= NOTABLE_NAMELESS_PERCENT)
		tally->nameless = nameless->place;
	arrfree(nameless);
}

static void list_pools(struct tally *tally, struct matcher *matcher)
{
	const struct profile_thread *threads = tally->snapshot->threads;
	if (span_length(tally->query.span))
		threads = tally->span_threads =
			span_threads_list(tally->snapshot, tally_span(tally));
	tally->pools = thread_pools_list(tally->snapshot, threads, matcher);
}

static void count_charges(struct tally *tally, struct matcher *matcher)
{
	bool has_span = span_length(tally->query.span);
	struct charge *in_span = has_span ? sum_span(tally) : NULL;
	select_charges(tally, has_span ? in_span : tally->snapshot->charges[tally->query.window],
		       matcher);
	arrfree(in_span);
	if (tally->query.need == NEED_POOLS)
		list_pools(tally, matcher);
	else if (tally->query.need == NEED_GROUPS)
		tally->groups = tally_list_groups(tally, tally->query.processes);
	else if (tally->query.need != NEED_NOTHING)
		count_samples(tally);
}

void tally_count(void *context)
{
	struct tally *tally = context;
	int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	struct matcher matcher = { .query = &tally->query };
	if (tally->query.need == NEED_LANES) {
		tally->lanes = lanes_count(tally->snapshot, &matcher, &tally->cancelled);
		tally->sums = tally->snapshot->sums;
	} else {
		count_charges(tally, &matcher);
	}
	matcher_release(&matcher);
	tally->cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
}

struct tally *tally_whole(struct profile *profile, bool cpu_only)
{
	history_release(&profile->history);
	struct profile_snapshot *snapshot = profile_snapshot_take(profile);
	profile_reset(profile);
	struct query query = { .window = WINDOW_WHOLE, .cpu_only = cpu_only, .need = NEED_ROWS };
	struct tally *tally = tally_create(snapshot, &query);
	profile_snapshot_drop(snapshot);
	tally_count(tally);
	return tally;
}

void tally_destroy(struct tally *tally)
{
	if (!tally)
		return;
	arrfree(tally->charges);
	arrfree(tally->samples);
	arrfree(tally->threads);
	arrfree(tally->rows);
	arrfree(tally->callers);
	arrfree(tally->callees);
	arrfree(tally->nodes);
	arrfree(tally->groups);
	thread_pools_free(tally->pools);
	arrfree(tally->span_threads);
	lanes_release(&tally->lanes);
	profile_snapshot_drop(tally->snapshot);
	free(tally);
}
