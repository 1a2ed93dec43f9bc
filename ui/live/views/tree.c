// The call tree as an outline, from the outermost functions down or from the innermost up.
#include "ui/live/views/column.h"
#include "ui/live/views/view.h"

struct outline {
	const struct model *model;
	const struct node *nodes;
	const struct node **shown; // A vector.
	int bar, module; // The widths of columns.
	int step, shift; // The columns of indentation for a level, and those that are left out.
};

static void ask(const struct model *model, struct query *query)
{
	(void)model;
	query->need = NEED_TREE;
}

static bool is_open(const struct model *model, const struct node *nodes, const struct node *node)
{
	if (!node->child_count)
		return false;
	if (model->tree_folds)
		return fold_is_open(model->tree_folds, node->key);
	// Until the user moves, the hot path is open, wherever it leads.
	const struct node *hot = tree_hot_end(nodes);
	while (hot->depth > node->depth + 1)
		hot = &nodes[hot->parent];
	return hot->depth && node == &nodes[hot->parent];
}

static void list_below(struct outline *outline, const struct node *parent)
{
	for (uint32_t i = 0; i < parent->child_count; i++) {
		const struct node *node = &outline->nodes[parent->first_child + i];
		arrput(outline->shown, node);
		if (is_open(outline->model, outline->nodes, node))
			list_below(outline, node);
	}
}

static void open_above(struct model *model, const struct node *nodes, const struct node *node)
{
	do {
		node = &nodes[node->parent];
		fold_set(&model->tree_folds, node->key, true);
	} while (node->depth);
}

static void keep_hot_path_open(struct model *model, const struct node *nodes)
{
	if (!model->tree_folds)
		open_above(model, nodes, tree_hot_end(nodes));
}

static uint64_t item_at(void *context, int index)
{
	return ((struct outline *)context)->shown[index]->key;
}

static void draw_node(void *context, int index, struct pen *pen)
{
	const struct outline *outline = context;
	const struct tally *tally = model_tally(outline->model);
	const struct node *node = outline->shown[index];
	column_draw_share(tally, pen, node->total);
	if (!tally->query.bottom_up)
		column_draw_share(tally, pen, node->self);
	column_draw_bar(pen, outline->bar, node->total, node->blocked, tally->total);
	int indent = (int)(node->depth - 1) * outline->step - outline->shift;
	pen_cell(pen_in(pen, STYLE_FAINT), MIN(indent, pen_room(pen) - outline->module - 12), "");
	pen_cell(pen, 2,
		 indent < 0					 ? "<"
		 : is_open(outline->model, outline->nodes, node) ? "▾"
		 : node->child_count				 ? "▸"
		 : node->pruned					 ? "…"
								 : "");
	pen_cell(pen_in(pen, STYLE_KEY), node->recursive ? 2 : 0, "↻");
	column_draw_name(outline->model, pen_in(pen, STYLE_PLAIN), pen_room(pen) - outline->module,
			 node->place);
	pen_cell(pen_in(pen, STYLE_FAINT), outline->module, node->place->module);
}

static void draw_heading(const struct outline *outline, struct pen pen)
{
	bool bottom_up = outline->model->settings.bottom_up;
	pen_print(&pen, bottom_up ? "  SHARE " : "  TOTAL   SELF ");
	pen_column(&pen, outline->bar, "");
	pen_column(&pen, pen_room(&pen) - outline->module,
		   bottom_up ? "BOTTOM-UP: each above its callers"
			     : "TOP-DOWN: each above what it calls");
	pen_cell(&pen, outline->module, "MODULE");
}

// A match may be in a part that is closed.
static void seek(struct model *model, const struct node *nodes, struct selection *selection)
{
	const struct node *from = tree_find(nodes, selection->item);
	const struct node *match = tree_search(nodes, from ? from : nodes, model->search.text,
					       model->search.direction);
	model->search.pending = false;
	model->search.failed = !match;
	if (match) {
		keep_hot_path_open(model, nodes);
		open_above(model, nodes, match);
		selection->item = match->key;
	}
}

// Leave out the indentation that all rows in sight share, and more if the selection needs room.
static int fit_shift(const struct outline *outline, const struct selection *selection,
		     struct area area)
{
	int selected = (int)outline->shown[selection->index]->depth - 1;
	int least = selected;
	int end = MIN(selection->first_shown + area.rows, (int)arrlen(outline->shown));
	for (int i = selection->first_shown; i < end; i++)
		least = MIN(least, (int)outline->shown[i]->depth - 1);
	return MAX(least * outline->step, selected * outline->step - area.columns / 3);
}

// The caller frees the outline's vector.
static struct list list_nodes(const struct model *model, struct outline *outline, int columns)
{
	*outline = (struct outline){ .model = model,
				     .nodes = model_tally(model)->nodes,
				     .bar = columns >= 96 ? columns / 10 : 0,
				     .module = columns < 60 ? 0 : MIN(columns / 6, 24),
				     .step = columns >= 120 ? 2 : 1 };
	list_below(outline, outline->nodes);
	struct list list = { outline, (int)arrlen(outline->shown), 0, item_at, NULL, draw_node };
	const struct node *hot = model->settings.bottom_up ? NULL : tree_hot_end(outline->nodes);
	for (int i = 0; i < list.count; i++)
		list.first_choice = outline->shown[i] == hot ? i : list.first_choice;
	return list;
}

static void update(struct model *model, struct area area)
{
	struct selection *selection = &model->selections[VIEW_TREE];
	if (model->search.pending)
		seek(model, model_tally(model)->nodes, selection);
	struct outline outline;
	struct list list = list_nodes(model, &outline, area.columns);
	if (list_place(&list, selection, &model->search, area.rows - 1)) {
		const struct node *node = outline.shown[selection->index];
		model->selected =
			(struct selected){ .place = node->place, .stack = node->hottest->stack };
	}
	arrfree(outline.shown);
}

static void draw(const struct model *model, struct area area)
{
	const struct selection *selection = &model->selections[VIEW_TREE];
	struct outline outline;
	struct list list = list_nodes(model, &outline, area.columns);
	draw_heading(&outline, pen_at(area_take_top(&area, 1), 0, STYLE_HEADING));
	if (outline.shown) {
		outline.shift = fit_shift(&outline, selection, area);
		list_draw(&list, selection, &model->search, area);
	} else {
		view_draw_empty(model, area);
	}
	arrfree(outline.shown);
}

static void fold(struct model *model, const struct node *nodes, const struct node *node, int amount)
{
	struct selection *selection = &model->selections[VIEW_TREE];
	bool open = is_open(model, nodes, node);
	if (amount < 0 && !open) {
		selection->item = node->depth > 1 ? nodes[node->parent].key : node->key;
	} else if (amount > 0 && open) {
		selection->item = nodes[node->first_child].key;
	} else {
		fold_set(&model->tree_folds, node->key, !open);
		// A chain of single calls holds no choice, so it opens at once.
		while (!open && node->child_count == 1) {
			node = &nodes[node->first_child];
			fold_set(&model->tree_folds, node->key, true);
		}
	}
}

static bool act(struct model *model, enum action action, int amount)
{
	const struct node *nodes = model_tally(model)->nodes;
	struct selection *selection = &model->selections[VIEW_TREE];
	const struct node *node = tree_find(nodes, selection->placed);
	bool folding = action == OPEN || action == MOVE_SIDEWAYS;
	if (!node || !(folding || view_move(selection, action, amount)))
		return false;
	keep_hot_path_open(model, nodes);
	selection->item = node->key;
	if (folding)
		fold(model, nodes, node, amount);
	return true;
}

const struct view view_tree = { "Tree", ask, update, draw, act };
