#include "sampler/profile/call_tree.h"

#define LONGEST_CYCLE 8
#define UNPRUNED_PATHS 5000 // A tree of no more stacks than this is whole.
#define PRUNE_BELOW 10000 // Otherwise, nodes of less than the total over this are not opened.
#define MAX_NODES 200000
#define RECURSES 1U

struct tree_path {
	const struct sample *sample;
	uint32_t next, end; // The steps that have no node yet.
};

// The length of a run of functions that @steps ends with twice over, or 0.
static size_t repeated_tail(const uint32_t *steps, size_t count)
{
	for (size_t cycle = 1; cycle <= MIN(count / 2, LONGEST_CYCLE); cycle++) {
		size_t same = 0;
		while (same < cycle &&
		       (steps[count - 1 - same] ^ steps[count - 1 - same - cycle]) <= RECURSES)
			same++;
		if (same == cycle)
			return cycle;
	}
	return 0;
}

void tree_builder_add(struct tree_builder *builder, const struct sample *sample,
		      const struct stack_frame *frames, bool bottom_up)
{
	size_t start = arrlenu(builder->steps);
	size_t depth = arrlenu(frames);
	uint32_t *steps = arraddnptr(builder->steps, depth);
	size_t count = 0;
	for (size_t i = 0; i < depth; i++) {
		const struct place *function =
			frames[bottom_up ? i : depth - 1 - i].line->as[BY_FUNCTION];
		while (arrlenu(builder->places) <= function->id)
			arrput(builder->places, NULL);
		builder->places[function->id] = function;
		steps[count++] = function->id << 1;
		size_t cycle = repeated_tail(steps, count);
		count -= cycle;
		if (cycle)
			steps[count - cycle] |= RECURSES;
	}
	count = MIN(count, TREE_MAX_DEPTH + 1);
	arrsetlen(builder->steps, start + count);
	arrput(builder->paths,
	       ((struct tree_path){ sample, (uint32_t)start, (uint32_t)(start + count) }));
}

struct growth {
	struct tree_builder *builder;
	struct node *nodes;
	uint32_t *children; // By place ID: its node, if that is among the latest children.
	struct tree_path *scratch;
};

static struct node *child_for(struct growth *growth, uint32_t parent, uint32_t id)
{
	if (growth->children[id] < growth->nodes[parent].first_child) {
		const struct node *above = &growth->nodes[parent];
		uint64_t key = (above->key ^ above->key >> 29 ^ id) * UINT64_C(0x9e3779b97f4a7c15);
		struct node child = { .place = growth->builder->places[id],
				      .key = key | 1,
				      .parent = parent,
				      .depth = above->depth + 1 };
		growth->children[id] = (uint32_t)arrlenu(growth->nodes);
		arrput(growth->nodes, child);
	}
	return &growth->nodes[growth->children[id]];
}

static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = left;
	const struct node *b = right;
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->key, b->key);
}

// Make the children of a node, and leave the paths of each next to one another.
static void branch(struct growth *growth, uint32_t index)
{
	const uint32_t *steps = growth->builder->steps;
	uint32_t first = growth->nodes[index].first_child = (uint32_t)arrlenu(growth->nodes);
	uint32_t start = growth->nodes[index].first_path;
	uint32_t count = 0;
	for (uint32_t i = 0; i < growth->nodes[index].path_count; i++) {
		struct tree_path path = growth->builder->paths[start + i];
		if (path.next == path.end)
			continue;
		struct node *child = child_for(growth, index, steps[path.next] >> 1);
		child->recursive |= steps[path.next] & RECURSES;
		child->total += path.sample->weight;
		child->blocked += path.sample->blocked;
		child->self += path.next + 1 == path.end ? path.sample->weight : 0;
		if (!child->hottest || path.sample->weight > child->hottest->weight)
			child->hottest = path.sample;
		child->path_count++;
		growth->scratch[count++] = path;
	}
	uint32_t end = (uint32_t)arrlenu(growth->nodes);
	for (uint32_t i = first; i < end; i++)
		growth->nodes[i].first_path = start += growth->nodes[i].path_count;
	for (uint32_t i = 0; i < count; i++) {
		struct tree_path path = growth->scratch[i];
		struct node *child = child_for(growth, index, steps[path.next++] >> 1);
		growth->builder->paths[--child->first_path] = path;
	}
	growth->nodes[index].child_count = end - first;
	qsort(growth->nodes + first, end - first, sizeof(struct node), compare_nodes);
}

struct node *tree_builder_finish(struct tree_builder *builder)
{
	struct node root = { .key = 1, .path_count = (uint32_t)arrlenu(builder->paths) };
	vec_each(path, builder->paths) {
		root.total += path->sample->weight;
		root.blocked += path->sample->blocked;
	}
	struct growth growth = { builder, NULL, XCNEWVEC(uint32_t, arrlenu(builder->places)),
				 XNEWVEC(struct tree_path, root.path_count) };
	arrput(growth.nodes, root);
	int64_t least = root.path_count > UNPRUNED_PATHS ? root.total / PRUNE_BELOW : 0;
	for (uint32_t i = 0; i < arrlenu(growth.nodes); i++) {
		struct node *node = &growth.nodes[i];
		if (node->self == node->total)
			continue;
		node->pruned = node->total < least || node->depth == TREE_MAX_DEPTH ||
			       arrlenu(growth.nodes) > MAX_NODES;
		if (!node->pruned)
			branch(&growth, i);
	}
	free(growth.children);
	free(growth.scratch);
	arrfree(builder->paths);
	arrfree(builder->steps);
	arrfree(builder->places);
	return growth.nodes;
}

const struct node *tree_find(const struct node *nodes, uint64_t key)
{
	vec_each(node, nodes) {
		if (node->key == key)
			return node;
	}
	return NULL;
}

// Heavier ones first, and of equals the one that is nearer to the root.
static bool precedes(const struct node *a, const struct node *b, int direction)
{
	int order = a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a, b);
	return direction < 0 ? order > 0 : order < 0;
}

const struct node *tree_search(const struct node *nodes, const struct node *from, const char *text,
			       int direction)
{
	const struct node *first = NULL;
	const struct node *next = NULL;
	int8_t *verdicts = NULL;
	vec_each(node, nodes) {
		if (!node->place || !place_matches_cached(node->place, text, &verdicts))
			continue;
		if (!first || precedes(node, first, direction))
			first = node;
		if (direction && precedes(from, node, direction) &&
		    (!next || precedes(node, next, direction)))
			next = node;
	}
	arrfree(verdicts);
	return next ? next : first;
}

const struct node *tree_hot_end(const struct node *nodes)
{
	const struct node *node = nodes;
	while (node->child_count && nodes[node->first_child].total > node->self)
		node = &nodes[node->first_child];
	return node;
}
