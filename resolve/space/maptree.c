#include "resolve/space/maptree.h"

#include "resolve/base/containers.h"

struct maptree_entry {
	uint64_t end;
	struct mapping *mapping;
};

// The index of the first mapping that ends above @address.
static size_t index_from(const struct maptree *tree, uint64_t address)
{
	return sorted_rank(tree->entries, arrlenu(tree->entries), sizeof(*tree->entries), address);
}

static struct mapping *mapping_at(const struct maptree *tree, size_t index)
{
	return index < arrlenu(tree->entries) ? tree->entries[index].mapping : NULL;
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
	size_t index = index_from(tree, start);
	vec_insert(tree->entries, index, ((struct maptree_entry){ end, part }));
}

void maptree_insert(struct maptree *tree, const struct mapping *mapping)
{
	while (mapping->start.v < mapping->end.v) {
		size_t index = index_from(tree, mapping->start.v);
		struct mapping *old = mapping_at(tree, index);
		if (!old || old->start.v >= mapping->end.v)
			break;
		arrdel(tree->entries, index);
		add_part(tree, old, old->start.v, mapping->start.v);
		add_part(tree, old, mapping->end.v, old->end.v);
		free(old);
	}
	add_part(tree, mapping, mapping->start.v, mapping->end.v);
}

void maptree_clear(struct maptree *tree)
{
	vec_each(entry, tree->entries)
		free(entry->mapping);
	arrfree(tree->entries);
}

struct mapping *maptree_find(const struct maptree *tree, struct live_addr address)
{
	struct mapping *mapping = maptree_first_from(tree, address);
	return mapping && mapping->start.v <= address.v ? mapping : NULL;
}

struct mapping *maptree_last_below(const struct maptree *tree, struct live_addr address)
{
	size_t index = index_from(tree, address.v);
	struct mapping *around = mapping_at(tree, index);
	return around && around->start.v < address.v ? around : mapping_at(tree, index - 1);
}

struct mapping *maptree_first_from(const struct maptree *tree, struct live_addr address)
{
	return mapping_at(tree, index_from(tree, address.v));
}
