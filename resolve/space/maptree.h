// Mappings that do not overlap, by address.
#pragma once

#include "resolve/space/maps.h"

// Zero-initialise it.
struct maptree {
	struct maptree_entry *entries; // A sorted vector, or NULL.
};

// As mmap(MAP_FIXED) would: what was there is cut back, split or removed.
void maptree_insert(struct maptree *tree, const struct mapping *mapping);
void maptree_clear(struct maptree *tree);

// These return NULL if there is none. A result lasts until the tree changes.
struct mapping *maptree_find(const struct maptree *tree, struct live_addr address);
struct mapping *maptree_last_below(const struct maptree *tree, struct live_addr address);
struct mapping *maptree_first_from(const struct maptree *tree, struct live_addr address);
