// The call tree as a flame graph that hangs from the top: the wider a box, the more time.
#include "resolve/base/scoped.h"
#include "ui/live/short_name.h"
#include "ui/live/views/column.h"
#include "ui/live/views/view.h"

#define DETAIL_ROWS 2
#define MOSTLY 0.8

struct box {
	const struct node *node;
	int left, width;
};

struct flame {
	const struct node *nodes;
	const struct node *zoomed;
	struct box *boxes; // A vector. Those of one depth are in order from left to right.
	const struct box *selected;
};

static void ask(const struct model *model, struct query *query)
{
	(void)model;
	query->need = NEED_TREE;
}

static int compare_names(const void *left, const void *right)
{
	const struct node *a = *(const struct node *const *)left;
	const struct node *b = *(const struct node *const *)right;
	int order = strcmp(a->place->name, b->place->name);
	return order ? order : COMPARE(a->key, b->key);
}

// In the order of their names, so that boxes keep their places as the shares change.
static void place_children(struct flame *flame, struct box parent)
{
	double scale = parent.width / (double)parent.node->total;
	const struct node **children = NULL;
	for (uint32_t i = 0; i < parent.node->child_count; i++) {
		const struct node *child = &flame->nodes[parent.node->first_child + i];
		if ((double)child->total * scale < 0.5)
			break;
		arrput(children, child);
	}
	vec_sort(children, compare_names);
	int64_t before = 0;
	vec_each(child, children) {
		int left = (int)((double)before * scale + 0.5);
		before += (*child)->total;
		int width = (int)((double)before * scale + 0.5) - left;
		if (width)
			arrput(flame->boxes, ((struct box){ *child, parent.left + left, width }));
	}
	arrfree(children);
}

static const struct box *box_of(const struct flame *flame, const struct node *node)
{
	vec_each(box, flame->boxes) {
		if (box->node == node)
			return box;
	}
	return NULL;
}

static struct flame lay_out(const struct model *model)
{
	struct flame flame = { .nodes = model_tally(model)->nodes };
	flame.zoomed = tree_find(flame.nodes, model->flame_zoom);
	flame.zoomed = flame.zoomed ? flame.zoomed : flame.nodes;
	arrsetlen(flame.boxes, flame.zoomed->depth + 1);
	const struct node *node = flame.zoomed;
	for (size_t i = arrlenu(flame.boxes); i-- > 0; node = &flame.nodes[node->parent])
		flame.boxes[i] = (struct box){ node, 0, model->flame_columns };
	for (size_t i = flame.zoomed->depth; i < arrlenu(flame.boxes); i++)
		place_children(&flame, flame.boxes[i]);
	// A selection that is too narrow to draw falls to its nearest caller that is not.
	node = tree_find(flame.nodes, model->selections[VIEW_FLAME].item);
	for (node = node ? node : flame.zoomed; !(flame.selected = box_of(&flame, node));)
		node = &flame.nodes[node->parent];
	return flame;
}

static enum style style_of(const struct node *node)
{
	double blocked = (double)node->blocked / (double)node->total;
	return blocked > MOSTLY	      ? STYLE_BOX_BLOCKED
	       : blocked < 1 - MOSTLY ? STYLE_BOX_RUNNING
				      : STYLE_BOX_MIXED;
}

// Without colours, what fills a box tells its kind.
static void draw_label(struct pen *pen, int width, const char *label, enum style kind)
{
	const char *filler = kind == STYLE_BOX_RUNNING ? "#" : kind == STYLE_BOX_MIXED ? "+" : "·";
	int end = pen->column + width;
	pen_cell(pen, MIN(pen_measure(label) + 1, width), label);
	while (pen->column < MIN(end, pen->end))
		pen_cell(pen, 1, pen_has_colors() ? "" : filler);
}

static void draw_box(const struct model *model, const struct box *box, bool selected,
		     struct pen pen)
{
	const struct node *node = box->node;
	const char *search_text = model->search_text.text;
	pen.column += box->left;
	pen.style = style_of(node) + node->depth % 2 * (STYLE_BOX_RUNNING_ODD - STYLE_BOX_RUNNING);
	if (node->place && search_text[0] && place_matches(node->place, search_text))
		pen.style = STYLE_MATCH;
	if (selected)
		pen.style = STYLE_BOX_SELECTED;
	pen_cell(&pen, 1, selected ? ">" : "▏");
	int room = box->width - 1;
	SCOPED(free_pointer)
	char *name = name_shorten(node->place ? node->place->name : "all", room);
	draw_label(&pen, room, room < 3 ? "" : name, style_of(node));
}

static void draw_details(const struct model *model, const struct flame *flame, struct area area)
{
	static const char *const kinds[] = { "running", "both", "blocked" };
	const struct tally *tally = model_tally(model);
	const struct node *node = flame->selected->node;
	struct pen pen = pen_at(area, 0, STYLE_PLAIN);
	pen_print(&pen, " %.1f%% total  %.1f%% %s", tally_percent(tally, node->total),
		  tally_percent(tally, node->self), tally->query.bottom_up ? "outermost" : "self");
	if (!tally->query.cpu_only)
		pen_print(&pen, "  %.0f%% of it blocked",
			  100 * (double)node->blocked / (double)node->total);
	if (pen_room(&pen) > 30) {
		pen.column = pen.end - 27;
		for (unsigned i = 0; i < ARRAY_SIZE(kinds); i++) {
			enum style kind = STYLE_BOX_RUNNING + i;
			pen_cell(pen_in(&pen, kind), 1, "");
			draw_label(&pen, (int)strlen(kinds[i]) + 2, kinds[i], kind);
		}
	}
	pen = pen_at(area, 1, STYLE_STRONG);
	pen_cell(&pen, 1, "");
	if (!node->place) {
		pen_print(&pen, "all that is on view");
		return;
	}
	int room = pen_room(&pen) - pen_measure(node->place->module) - 1;
	column_draw_name(model, &pen, MIN(room, pen_measure(node->place->name) + 2), node->place);
	pen_print(pen_in(&pen, STYLE_FAINT), "%s", node->place->module);
}

static void seek(struct model *model)
{
	struct flame flame = lay_out(model);
	const struct node *match = tree_search(flame.nodes, flame.selected->node,
					       model->search.text, model->search.direction);
	model->search.pending = false;
	model->search.failed = !match;
	if (match)
		model->selections[VIEW_FLAME].item = match->key;
	if (match && !box_of(&flame, match))
		model->flame_zoom = match->key;
	arrfree(flame.boxes);
}

static struct area take_details(struct area *area)
{
	return area_take_bottom(area, area->rows > 4 ? DETAIL_ROWS : 0);
}

static void update(struct model *model, struct area area)
{
	if (!model_tally(model)->total)
		return;
	model->flame_columns = area.columns;
	if (model->search.pending)
		seek(model);
	take_details(&area);
	struct flame flame = lay_out(model);
	const struct node *node = flame.selected->node;
	// What the selection calls stays in sight.
	int *first = &model->selections[VIEW_FLAME].first_shown;
	int depth = (int)node->depth;
	int lowest = MIN(depth + area.rows * 2 / 3, (int)arrlast(flame.boxes).node->depth);
	*first = MAX(MAX(MIN(*first, depth - 1), lowest - area.rows + 1), 0);
	if (node->place)
		model->selected =
			(struct selected){ .place = node->place, .stack = node->hottest->stack };
	arrfree(flame.boxes);
}

static void draw(const struct model *model, struct area area)
{
	if (!model_tally(model)->total) {
		view_draw_empty(model, area);
		return;
	}
	struct flame flame = lay_out(model);
	draw_details(model, &flame, take_details(&area));
	int first = model->selections[VIEW_FLAME].first_shown;
	vec_each(box, flame.boxes)
		draw_box(model, box, box == flame.selected,
			 pen_at(area, (int)box->node->depth - first, STYLE_PLAIN));
	arrfree(flame.boxes);
}

// Upwards to callers; downwards to the widest of what each calls.
static const struct node *climb(const struct flame *flame, int rows)
{
	const struct node *node = flame->selected->node;
	for (; rows < 0 && node->depth; rows++)
		node = &flame->nodes[node->parent];
	for (; rows > 0 && node->depth < flame->zoomed->depth; rows--)
		node = flame->boxes[node->depth + 1].node;
	for (; rows > 0 && node->child_count && box_of(flame, &flame->nodes[node->first_child]);
	     rows--)
		node = &flame->nodes[node->first_child];
	return node;
}

static bool act_on(struct model *model, const struct flame *flame, enum action action, int amount)
{
	const struct node *node = flame->selected->node;
	if (action == MOVE_ROWS || action == MOVE_PAGES) {
		node = climb(flame, action == MOVE_PAGES ? 10 * amount : amount);
	} else if (action == MOVE_SIDEWAYS) {
		ptrdiff_t next = flame->selected - flame->boxes + amount;
		if (next >= 0 && next < arrlen(flame->boxes) &&
		    flame->boxes[next].node->depth == node->depth)
			node = flame->boxes[next].node;
	} else if (action == OPEN && node == flame->zoomed && node->place) {
		view_show(model, VIEW_SOURCE);
	} else if (action == OPEN) {
		model->flame_zoom = node->key;
	} else if (action == BACK && flame->zoomed->depth) {
		model->flame_zoom = 0;
	} else {
		return false;
	}
	model->selections[VIEW_FLAME].item = node->key;
	return true;
}

static bool act(struct model *model, enum action action, int amount)
{
	if (!model_tally(model)->total)
		return false;
	struct flame flame = lay_out(model);
	bool taken = act_on(model, &flame, action, amount);
	arrfree(flame.boxes);
	return taken;
}

const struct view view_flame = { "Flame", ask, update, draw, act };
