#include "resolve/space/maptree.h"

#include <search.h>

#include "resolve/base/containers.h"

// Ranges that overlap count as equal.
static int compare_ranges(const void *left, const void *right)
{
	const struct mapping *a = left;
	const struct mapping *b = right;
	return a->end.v <= b->start.v ? -1 : a->start.v >= b->end.v;
}

static struct mapping *any_within(const struct maptree *tree, uint64_t start, uint64_t end)
{
	struct mapping key = { .start = { start }, .end = { end } };
	struct mapping **node = start < end ? tfind(&key, &tree->root, compare_ranges) : NULL;
	return node ? *node : NULL;
}

static void add_part(struct maptree *tree, const struct mapping *whole, uint64_t start,
		     uint64_t end)
{
	if (start >= end)
		return;
	size_t path_size = strlen(whole->path) + 1;
	struct mapping *part = xmemdup(whole, sizeof(*whole), sizeof(*whole) + path_size);
	part->path = memcpy(part + 1, whole->path, path_size);
	part->offset += start - whole->start.v;
	part->start.v = start;
	part->end.v = end;
	if (!tsearch(part, &tree->root, compare_ranges))
		xmalloc_failed(sizeof(*part));
}

void maptree_insert(struct maptree *tree, const struct mapping *mapping)
{
	for (struct mapping *old; (old = any_within(tree, mapping->start.v, mapping->end.v));) {
		tdelete(old, &tree->root, compare_ranges);
		add_part(tree, old, old->start.v, mapping->start.v);
		add_part(tree, old, mapping->end.v, old->end.v);
		free(old);
	}
	add_part(tree, mapping, mapping->start.v, mapping->end.v);
}

void maptree_clear(struct maptree *tree)
{
	tdestroy(tree->root, free);
	tree->root = NULL;
}

struct mapping *maptree_find(const struct maptree *tree, struct live_addr address)
{
	return any_within(tree, address.v, address.v + 1);
}

struct mapping *maptree_last_below(const struct maptree *tree, struct live_addr address)
{
	struct mapping *last = NULL;
	for (struct mapping *later; (later = any_within(tree, last ? last->end.v : 0, address.v));)
		last = later;
	return last;
}

struct mapping *maptree_first_from(const struct maptree *tree, struct live_addr address)
{
	struct mapping *first = NULL;
	for (struct mapping *earlier;
	     (earlier = any_within(tree, address.v, first ? first->start.v : UINT64_MAX));)
		first = earlier;
	return first;
}
