// Stacks merged into a tree of functions, with recursion folded.
#pragma once

#include "sampler/profile/rows.h"

#define TREE_MAX_DEPTH 512

struct node {
	const struct place *place; // NULL for the root.
	uint64_t key; // Of its path, and so the same in the next tree. Never 0.
	int64_t self, total, blocked;
	const struct sample *hottest; // Of the stacks that pass through it.
	uint32_t parent;
	uint32_t first_child, child_count; // Its children follow each other, heaviest first.
	uint32_t depth; // 0 for the root.
	uint32_t first_path, path_count; // While it is being built.
	bool recursive;
	bool pruned; // It has children, which were left out to bound the work.
};

// Zero-initialise it.
struct tree_builder {
	struct tree_path *paths; // A vector.
	uint32_t
		*steps; // A vector of the paths' place IDs, each doubled, plus 1 where it recurses.
	const struct place **places; // A vector, by ID.
};

void tree_builder_add(struct tree_builder *builder, const struct sample *sample,
		      const struct stack_frame *frames, bool bottom_up);

// Empty the builder, and return a vector of nodes that starts with the root.
struct node *tree_builder_finish(struct tree_builder *builder);

// Both return NULL if there is none.
const struct node *tree_find(const struct node *nodes, uint64_t key);

// The match that is next lighter than @from, or heavier if @direction < 0; the heaviest if it is 0.
const struct node *tree_search(const struct node *nodes, const struct node *from, const char *text,
			       int direction);

// Where the heaviest children lead, for as long as each has more time than its parent kept.
const struct node *tree_hot_end(const struct node *nodes);
