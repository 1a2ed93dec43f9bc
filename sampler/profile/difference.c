#include "sampler/profile/difference.h"

#include <math.h>

#include "sampler/profile/matching.h"
#include "sampler/profile/noise.h"

#define WHOLE NOISE_MAX_SLICES // In place of a slice's index.

// The time of one thing.
struct measure {
	int64_t time[SIDE_COUNT], blocked[SIDE_COUNT];
	float rates[SIDE_COUNT][NOISE_MAX_SLICES];
};

struct counted_function {
	struct function_key key;
	const struct place *place; // The first that was found.
	size_t index; // In the result.
	uint64_t counted_in; // Recursion must not count a stack twice.
	struct measure self, total;
	UT_hash_handle hh;
};

struct node_key {
	struct counted_node *caller;
	const struct counted_function *function;
};

struct counted_node {
	struct node_key key;
	struct counted_node **callees; // A vector.
	uint32_t depth;
	struct measure self, total;
	UT_hash_handle hh;
};

struct counted_side {
	struct tally *whole;
	const char *program; // For the matching.
	struct counted_function **by_place; // A vector, by place ID.
	size_t slice_count;
};

struct counting {
	const struct difference_request *request;
	struct matching matching;
	struct counted_side sides[SIDE_COUNT];
	struct counted_function *functions; // A hash map.
	struct counted_node *nodes; // The same.
	struct counted_node root;
	struct stack_frame *frames; // A vector, for scratch.
	uint64_t stack_count;
	double threshold;

	// What is being counted.
	enum side side;
	size_t slice;
	int64_t length;
};

static struct counted_function *function_of(struct counting *counting, const struct place *line)
{
	struct counted_side *side = &counting->sides[counting->side];
	const struct place *place = line->as[BY_FUNCTION];
	while (arrlenu(side->by_place) <= place->id)
		arrput(side->by_place, NULL);
	if (side->by_place[place->id])
		return side->by_place[place->id];
	struct function_key key = matching_key(&counting->matching, place, side->program);
	struct counted_function *function;
	HASH_FIND(hh, counting->functions, &key, sizeof(key), function);
	if (!function) {
		function = XNEW(struct counted_function);
		*function = (struct counted_function){ .key = key, .place = line };
		HASH_ADD(hh, counting->functions, key, sizeof(key), function);
	}
	return side->by_place[place->id] = function;
}

static struct counted_node *callee_of(struct counting *counting, struct node_key key)
{
	struct counted_node *node;
	HASH_FIND(hh, counting->nodes, &key, sizeof(key), node);
	if (!node) {
		node = XNEW(struct counted_node);
		*node = (struct counted_node){ .key = key, .depth = key.caller->depth + 1 };
		HASH_ADD(hh, counting->nodes, key, sizeof(key), node);
		arrput(key.caller->callees, node);
	}
	return node;
}

static void add(const struct counting *counting, struct measure *measure,
		const struct sample *sample)
{
	if (counting->slice == WHOLE) {
		measure->time[counting->side] += sample->weight;
		measure->blocked[counting->side] += sample->blocked;
	} else {
		measure->rates[counting->side][counting->slice] +=
			(float)((double)sample->weight / (double)counting->length);
	}
}

static void count_sample(struct counting *counting, const struct sample *sample)
{
	stack_list_frames(sample->stack, counting->request->with_nodes, &counting->frames);
	counting->stack_count++;
	struct counted_node *node = &counting->root;
	add(counting, &node->total, sample);
	for (size_t i = arrlenu(counting->frames); i--;) {
		struct counted_function *function = function_of(counting, counting->frames[i].line);
		if (function->counted_in != counting->stack_count)
			add(counting, &function->total, sample);
		function->counted_in = counting->stack_count;
		if (!i)
			add(counting, &function->self, sample);
		if (!counting->request->with_nodes)
			continue;
		node = callee_of(counting, (struct node_key){ node, function });
		add(counting, &node->total, sample);
		if (!i)
			add(counting, &node->self, sample);
	}
}

// An empty @span is all of the recording.
static struct tally *tally_part(const struct difference_request *request, enum side side,
				struct span span)
{
	struct query query = { .window = WINDOW_WHOLE,
			       .span = span,
			       .cpu_only = request->cpu_only,
			       .internals = request->with_nodes,
			       .need = span_length(span) ? NEED_NOTHING : NEED_ROWS };
	struct tally *tally = tally_create(request->snapshots[side], &query);
	tally_count(tally);
	return tally;
}

static void count_side(struct counting *counting, enum side which)
{
	struct counted_side *side = &counting->sides[which];
	counting->side = which;
	counting->slice = WHOLE;
	vec_each(sample, side->whole->samples)
		count_sample(counting, sample);
	struct span all = tally_span(side->whole);
	side->slice_count = noise_slice_count(span_length(all));
	counting->length = MAX(span_length(all) / (int64_t)side->slice_count, 1);
	for (counting->slice = 0; counting->slice < side->slice_count; counting->slice++) {
		int64_t start = all.start + (int64_t)counting->slice * counting->length;
		struct tally *tally = tally_part(counting->request, which,
						 (struct span){ start, start + counting->length });
		vec_each(sample, tally->samples)
			count_sample(counting, sample);
		tally_destroy(tally);
	}
}

static struct change judge(const struct counting *counting, const struct measure *measure)
{
	struct change change = { 0 };
	struct noise_series series[SIDE_COUNT];
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		const struct tally *whole = counting->sides[side].whole;
		const struct recording_stats *stats = &whole->snapshot->stats;
		double length = (double)MAX(tally_length(whole), 1);
		change.time[side] = measure->time[side];
		change.rate[side] = (double)measure->time[side] / length;
		change.share[side] = tally_percent(whole, measure->time[side]) / 100;
		// A program that was recorded to its end does the same work in each run. How long
		// it waits is up to others.
		series[side] = (struct noise_series){
			measure->rates[side], counting->sides[side].slice_count, change.rate[side],
			length / (double)stats->period,
			stats->target_exited && measure->blocked[side] <= measure->time[side] / 2
		};
	}
	change.noise = noise_bound(&series[SIDE_BEFORE], &series[SIDE_AFTER], counting->threshold);
	change.is_significant = fabs(change_of_rate(&change)) > change.noise;
	return change;
}

// Those with a time of their own are compared twice.
static size_t count_comparisons(const struct measure *self)
{
	return self->time[SIDE_BEFORE] || self->time[SIDE_AFTER] ? 2 : 1;
}

static int compare_names(const struct function_change *a, const struct function_change *b)
{
	int order = strcmp(a->name, b->name);
	return order ? order : strcmp(a->module, b->module);
}

struct ranked_function {
	struct function_change change;
	struct counted_function *counted;
};

static int compare_changes(const void *left, const void *right)
{
	const struct function_change *a = left;
	const struct function_change *b = right;
	int order = COMPARE(fabs(change_of_rate(&b->self)), fabs(change_of_rate(&a->self)));
	return order ? order : compare_names(a, b);
}

static struct function_change *list_functions(struct counting *counting)
{
	struct ranked_function *ranked = NULL;
	hash_each(function, counting->functions) {
		const struct place *place = function->place;
		bool is_merged = strcmp(function->key.name, UNNAMED_CODE) == 0;
		struct function_change change = { is_merged ? UNNAMED_CODE : place->name,
						  place->module,
						  place->file,
						  place->site->kind == SITE_KERNEL,
						  judge(counting, &function->self),
						  judge(counting, &function->total) };
		arrput(ranked, ((struct ranked_function){ change, function }));
	}
	vec_sort(ranked, compare_changes);
	struct function_change *functions = NULL;
	vec_each(function, ranked) {
		function->counted->index = arrlenu(functions);
		arrput(functions, function->change);
	}
	arrfree(ranked);
	return functions;
}

// Last first.
static int compare_callees(const void *left, const void *right, void *functions)
{
	const struct function_change *all = functions;
	return compare_names(&all[(*(struct counted_node *const *)right)->key.function->index],
			     &all[(*(struct counted_node *const *)left)->key.function->index]);
}

// It does not recurse, since a stack may be very deep.
static struct node_change *list_nodes(struct counting *counting, struct function_change *functions)
{
	struct node_change *nodes = NULL;
	struct counted_node **waiting = NULL;
	arrput(waiting, &counting->root);
	while (arrlen(waiting)) {
		struct counted_node *node = arrpop(waiting);
		if (node->depth)
			arrput(nodes,
			       ((struct node_change){ &functions[node->key.function->index],
						      node->depth - 1, judge(counting, &node->self),
						      judge(counting, &node->total) }));
		if (node->callees)
			qsort_r(node->callees, arrlenu(node->callees), sizeof(node->callees[0]),
				compare_callees, functions);
		vec_each(callee, node->callees)
			arrput(waiting, *callee);
		arrfree(node->callees);
	}
	arrfree(waiting);
	return nodes;
}

static void begin_matching(struct counting *counting)
{
	struct counted_side *sides = counting->sides;
	for (unsigned side = 0; side < SIDE_COUNT; side++)
		sides[side].whole = tally_part(counting->request, side, (struct span){ 0 });
	bool both = matching_program(sides[SIDE_BEFORE].whole) &&
		    matching_program(sides[SIDE_AFTER].whole);
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		sides[side].program = both ? matching_program(sides[side].whole) : NULL;
		matching_note(&counting->matching, sides[side].whole, sides[side].program);
	}
}

struct difference difference_compute(const struct difference_request *request)
{
	struct counting counting = { .request = request };
	begin_matching(&counting);
	// What is in both is then called as it is now.
	count_side(&counting, SIDE_AFTER);
	count_side(&counting, SIDE_BEFORE);
	size_t comparisons = 1;
	hash_each(function, counting.functions)
		comparisons += count_comparisons(&function->self);
	hash_each(node, counting.nodes)
		comparisons += count_comparisons(&node->self);
	counting.threshold = noise_threshold(comparisons);

	struct difference difference = { .cpu_only = request->cpu_only,
					 .whole = judge(&counting, &counting.root.total),
					 .functions = list_functions(&counting) };
	difference.nodes = list_nodes(&counting, difference.functions);
	for (unsigned side = 0; side < SIDE_COUNT; side++) {
		struct tally *whole = counting.sides[side].whole;
		struct compared_recording *recording = &difference.recordings[side];
		*recording = (struct compared_recording){ request->names[side],
							  whole->snapshot->stats, NULL };
		recording->stats.elapsed = tally_length(whole);
		if (noise_is_guessed(recording->stats.elapsed))
			recording->too_short = "under a second can hide a real change, or show one "
					       "that is chance; record for 10 s or more";
		tally_destroy(whole);
		arrfree(counting.sides[side].by_place);
	}
	hash_release(counting.functions, free);
	hash_release(counting.nodes, free);
	arrfree(counting.frames);
	matching_release(&counting.matching);
	return difference;
}

void difference_release(struct difference *difference)
{
	arrfree(difference->functions);
	arrfree(difference->nodes);
}
