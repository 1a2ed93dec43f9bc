#include "ui/list/rows.h"

#include "resolve/base/containers.h"

// There is one for each process of the listing, in its order.
struct node {
	struct node *parent, *first_child, *next_sibling;
	bool is_kept;
};

static ptrdiff_t find_fold(const struct row_order *order, const struct listed_process *process)
{
	for (ptrdiff_t i = 0; i < arrlen(order->folded); i++) {
		if (order->folded[i] == listed_process_key(process))
			return i;
	}
	return -1;
}

void row_order_fold(struct row_order *order, const struct listed_process *process, bool folded)
{
	ptrdiff_t index = find_fold(order, process);
	if (folded && index < 0)
		arrput(order->folded, listed_process_key(process));
	else if (!folded && index >= 0)
		arrdelswap(order->folded, (size_t)index);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row_order *order = context;
	const struct process_row *a = order->is_reversed ? right : left;
	const struct process_row *b = order->is_reversed ? left : right;
	return column_compare(order->column, a->process, b->process);
}

static void sort_rows(struct process_row *rows, const struct row_order *order)
{
	if (rows)
		qsort_r(rows, arrlenu(rows), sizeof(*rows), compare_rows, (void *)order);
}

// A parent that has ended during the listing may have left its ID to a later process.
static void find_parents(const struct listing *listing, struct node *nodes)
{
	vec_each(process, listing->processes) {
		const struct listed_process *parent =
			listing_find(listing, process->activity.parent);
		if (!parent || parent->activity.start_time > process->activity.start_time)
			continue;
		struct node *node = &nodes[process - listing->processes];
		struct node *above = &nodes[parent - listing->processes];
		// Only processes that started in the same tick could form a cycle.
		const struct node *ancestor = above;
		while (ancestor && ancestor != node &&
		       listing->processes[ancestor - nodes].activity.start_time ==
			       process->activity.start_time)
			ancestor = ancestor->parent;
		node->parent = ancestor == node ? NULL : above;
	}
}

// The next node in the order of the rows, or NULL. @depth follows.
static const struct node *step(const struct node *node, bool descends, unsigned *depth)
{
	if (descends && node->first_child) {
		++*depth;
		return node->first_child;
	}
	for (; !node->next_sibling && node->parent; node = node->parent)
		--*depth;
	return node->next_sibling;
}

static size_t count_descendants(const struct node *node, unsigned depth)
{
	size_t count = 0;
	for (unsigned below = depth; (node = step(node, true, &below)) && below > depth;)
		count++;
	return count;
}

static struct process_row *list_tree(const struct listing *listing, const struct row_order *order,
				     const struct node *nodes, const struct node *first_root)
{
	struct process_row *rows = NULL;
	uint32_t branches = 0;
	unsigned depth = 0;
	for (const struct node *node = first_root; node;
	     node = step(node, !arrlast(rows).hidden, &depth)) {
		const struct listed_process *process = &listing->processes[node - nodes];
		uint32_t bit = depth && depth <= MAX_DRAWN_DEPTH ? UINT32_C(1) << (depth - 1) : 0;
		branches = node->next_sibling ? branches | bit : branches & ~bit;
		size_t hidden = find_fold(order, process) >= 0 ? count_descendants(node, depth) : 0;
		arrput(rows, ((struct process_row){ process, depth, branches, hidden }));
	}
	return rows;
}

// Takes the sorted vector @kept. By a figure, a process ranks as its first descendant does, if that
// comes earlier, so that a busy one is not buried under an idle parent.
static struct process_row *arrange_tree(const struct listing *listing,
					const struct row_order *order, struct process_row *kept)
{
	struct node *nodes = XCNEWVEC(struct node, arrlenu(listing->processes));
	find_parents(listing, nodes);
	struct process_row *all = NULL;
	vec_each(row, kept) {
		for (struct node *node = &nodes[row->process - listing->processes];
		     node && !node->is_kept; node = node->parent) {
			node->is_kept = true;
			arrput(all, (struct process_row){
					    .process = &listing->processes[node - nodes] });
		}
	}
	arrfree(kept);
	if (order->column == COLUMN_PID || list_columns[order->column].is_text)
		sort_rows(all, order);
	struct node *first_root = NULL;
	for (size_t i = arrlenu(all); i--;) {
		struct node *node = &nodes[all[i].process - listing->processes];
		struct node **first = node->parent ? &node->parent->first_child : &first_root;
		node->next_sibling = *first;
		*first = node;
	}
	arrfree(all);
	struct process_row *rows = list_tree(listing, order, nodes, first_root);
	free(nodes);
	return rows;
}

struct process_row *rows_arrange(const struct listing *listing, const struct row_order *order,
				 row_filter *keeps, const void *context)
{
	struct process_row *rows = NULL;
	vec_each(process, listing->processes) {
		if (keeps(context, process))
			arrput(rows, (struct process_row){ .process = process });
	}
	sort_rows(rows, order);
	return order->as_tree ? arrange_tree(listing, order, rows) : rows;
}
