// Which processes have a row, and in what order: sorted, or as a tree.
#pragma once

#include "ui/list/columns.h"

#define MAX_DRAWN_DEPTH 32

struct row_order {
	enum column_id column;
	bool is_reversed, as_tree;
	uint64_t *folded; // A vector: the keys of the processes whose descendants are hidden.
};

struct process_row {
	const struct listed_process *process;
	// In a tree:
	unsigned depth;
	uint32_t branches; // Bit n is set if the ancestor at depth n + 1, or it, has a later
			   // sibling.
	size_t hidden; // How many descendants are folded away.
};

typedef bool row_filter(const void *context, const struct listed_process *process);

// A vector, which the caller frees. A tree also has the ancestors of the processes that are kept.
struct process_row *rows_arrange(const struct listing *listing, const struct row_order *order,
				 row_filter *keeps, const void *context);

void row_order_fold(struct row_order *order, const struct listed_process *process, bool folded);
