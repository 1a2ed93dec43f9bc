#include "ui/list/controls.h"

#include <curses.h>

#include "ui/live/terminal/footer.h"
#include "ui/live/terminal/screen.h"

#define MAX_SIDEWAYS 16384

enum list_action {
	LIST_MOVE_ROWS,
	LIST_MOVE_PAGES,
	LIST_SCROLL,
	LIST_OPEN,
	LIST_BACK,
	LIST_SEARCH,
	LIST_SEEK,
	LIST_FILTER,
	LIST_TURN_SORT,
	LIST_SORT_BY,
	LIST_REVERSE,
	LIST_SWITCH_TREE,
	LIST_FOLD,
	LIST_SWITCH_KERNEL,
	LIST_CHANGE_INTERVAL,
	LIST_PAUSE,
	LIST_REDRAW,
	LIST_HELP,
	LIST_QUIT
};

// clang-format off
static const struct binding list_bindings[] = {
	{ { KEY_UP, 'k' }, LIST_MOVE_ROWS, -1, "Up Down k j", "select the process above or below" },
	{ { KEY_DOWN, 'j' }, LIST_MOVE_ROWS, 1, NULL, NULL },
	{ { KEY_PPAGE }, LIST_MOVE_PAGES, -1, "PgUp PgDn", "a page up or down" },
	{ { KEY_NPAGE }, LIST_MOVE_PAGES, 1, NULL, NULL },
	{ { KEY_HOME, 'g' }, LIST_MOVE_ROWS, -FAR, "Home End g G", "the first or the last row" },
	{ { KEY_END, 'G' }, LIST_MOVE_ROWS, FAR, NULL, NULL },
	{ { KEY_LEFT, 'h' }, LIST_SCROLL, -1, "Left Right h l", "scroll the whole command lines" },
	{ { KEY_RIGHT, 'l' }, LIST_SCROLL, 1, NULL, NULL },
	{ { '\n', '\r', KEY_ENTER }, LIST_OPEN, 0, "Enter", "open the process in the live view, where Esc comes back" },
	{ { KEY_ESCAPE, KEY_BACKSPACE, KEY_RUBOUT }, LIST_BACK, 0, "Esc Backspace",
	  "clear the search, then the filter, then the selection" },
	{ { '/', KEY_F(3) }, LIST_SEARCH, 0, "/ F3", "search" },
	{ { 'n' }, LIST_SEEK, 1, "n N", "the next or the previous match" },
	{ { 'N' }, LIST_SEEK, -1, NULL, NULL },
	{ { 'f', '\\', KEY_F(4) }, LIST_FILTER, 0, "f \\ F4", "filter: keep the processes that match" },
	{ { 's', '>', KEY_F(6) }, LIST_TURN_SORT, 1, "s F6 > <", "sort by the next column, or by the previous one" },
	{ { '<' }, LIST_TURN_SORT, COLUMN_COUNT - 1, NULL, NULL },
	{ { 'P' }, LIST_SORT_BY, COLUMN_CPU, "P W D M T", "sort by CPU%, WAIT%, D, MEM or TIME" },
	{ { 'W' }, LIST_SORT_BY, COLUMN_WAITING, NULL, NULL },
	{ { 'D' }, LIST_SORT_BY, COLUMN_UNINTERRUPTIBLE, NULL, NULL },
	{ { 'M' }, LIST_SORT_BY, COLUMN_MEMORY, NULL, NULL },
	{ { 'T' }, LIST_SORT_BY, COLUMN_TIME, NULL, NULL },
	{ { 'I' }, LIST_REVERSE, 0, "I", "invert the order" },
	{ { 't', KEY_F(5) }, LIST_SWITCH_TREE, 0, "t F5", "a tree of parents and children, or a plain list" },
	{ { '+', '=' }, LIST_FOLD, false, "+ -", "in the tree, show or hide the descendants" },
	{ { '-' }, LIST_FOLD, true, NULL, NULL },
	{ { 'K' }, LIST_SWITCH_KERNEL, 0, "K", "show or hide idle kernel threads" },
	{ { '[' }, LIST_CHANGE_INTERVAL, -1, "[ ]", "refresh more often or less often" },
	{ { ']' }, LIST_CHANGE_INTERVAL, 1, NULL, NULL },
	{ { ' ', 'p', 'Z' }, LIST_PAUSE, 0, "Space p Z", "pause or resume" },
	{ { CONTROL('l') }, LIST_REDRAW, 0, "Ctrl-L", "draw the screen anew" },
	{ { '?', KEY_F(1) }, LIST_HELP, 0, "? F1", "show or hide this help" },
	{ { 'q', KEY_F(10) }, LIST_QUIT, 0, "q F10", "quit" },
	{ { 0 }, LIST_QUIT, 0, NULL, NULL },
};
// clang-format on

static const char *const legend[] = {
	"",
	"CPU% is time on a CPU, and WAIT% time waiting for one; 100 is one CPU.",
	"RUN counts threads that are on a CPU or wait for one.",
	"D counts threads in uninterruptible sleep, as for a disk.",
	"WHERE is the hottest function of a busy process, and else its wait.",
	"The list stops no thread.",
	NULL,
};

const struct help list_help = { list_bindings, legend };

static void draw_hint(struct pen *pen, enum list_action action, const char *word)
{
	const struct binding *binding = list_bindings;
	while (binding->action != action)
		binding++;
	footer_draw_hint(pen, binding->label, word);
}

void list_controls_draw_hints(const struct list_model *model, struct pen *pen)
{
	if (model->shows_help) {
		draw_hint(pen, LIST_BACK, "back");
		return;
	}
	draw_hint(pen, LIST_QUIT, "quit");
	draw_hint(pen, LIST_HELP, "help");
	draw_hint(pen, LIST_OPEN, "open");
	draw_hint(pen, LIST_SEARCH, "search");
	draw_hint(pen, LIST_FILTER, "filter");
	draw_hint(pen, LIST_TURN_SORT, "sort");
	draw_hint(pen, LIST_SWITCH_TREE, model->order.as_tree ? "list" : "tree");
	if (model->order.as_tree)
		draw_hint(pen, LIST_FOLD, "fold");
	draw_hint(pen, LIST_PAUSE, "pause");
	draw_hint(pen, LIST_CHANGE_INTERVAL, "refresh");
}

static void seek(struct list_model *model, int direction)
{
	model->search.pending = model->search_text.text[0];
	model->search.direction = direction;
}

static void type(struct list_model *model, int key, const struct binding *binding)
{
	enum list_prompt prompt = model->prompt;
	bool entered = binding && binding->action == LIST_OPEN;
	if (entered || key == KEY_ESCAPE)
		model->prompt = LIST_PROMPT_NONE;
	if (entered)
		return;
	footer_edit(prompt == LIST_PROMPT_SEARCH ? &model->search_text : &model->filter, key);
	int direction = key == KEY_DOWN || key == KEY_F(3) ? 1 : key == KEY_UP ? -1 : 0;
	if (prompt == LIST_PROMPT_SEARCH)
		seek(model, direction);
	else
		model->selection.rows = direction;
}

static void go_back(struct list_model *model)
{
	if (model->search_text.text[0])
		model->search_text.text[0] = '\0';
	else if (model->filter.text[0])
		model->filter.text[0] = '\0';
	else
		model->selection = (struct selection){ 0 };
}

static void sort_by(struct list_model *model, enum column_id column)
{
	model->order.column = column;
	model->order.is_reversed = false;
	model->selection = (struct selection){ 0 };
}

static void fold(struct list_model *model, bool folded)
{
	const struct listed_process *selected = list_model_selected(model);
	if (!model->order.as_tree)
		list_model_notify(model, "that key is for the tree, which t shows");
	else if (selected)
		row_order_fold(&model->order, selected, folded);
}

static void change_interval(struct list_model *model, int direction)
{
	static const int64_t steps[] = { 250 * MILLISECOND,  500 * MILLISECOND, SECOND,
					 1500 * MILLISECOND, 3 * SECOND,	5 * SECOND,
					 10 * SECOND };
	int index = 0;
	while (steps[index] < model->interval)
		index++;
	model->interval = steps[MIN(MAX(index + direction, 0), (int)ARRAY_SIZE(steps) - 1)];
}

static void perform(struct list_model *model, enum list_action action, int amount)
{
	struct selection *moved = model->shows_help ? &model->help : &model->selection;
	switch (action) {
	case LIST_MOVE_ROWS:
		moved->rows = amount;
		break;
	case LIST_MOVE_PAGES:
		moved->pages = amount;
		break;
	case LIST_SCROLL:
		model->sideways =
			MIN(MAX(model->sideways + amount * SIDEWAYS_STEP, 0), MAX_SIDEWAYS);
		break;
	case LIST_OPEN:
		model->opening = true;
		break;
	case LIST_BACK:
		go_back(model);
		break;
	case LIST_SEARCH:
		model->search_text.text[0] = '\0';
		model->prompt = LIST_PROMPT_SEARCH;
		break;
	case LIST_SEEK:
		seek(model, amount);
		break;
	case LIST_FILTER:
		model->prompt = LIST_PROMPT_FILTER;
		break;
	case LIST_TURN_SORT:
		sort_by(model, (model->order.column + (unsigned)amount) % COLUMN_COUNT);
		break;
	case LIST_SORT_BY:
		sort_by(model, (enum column_id)amount);
		break;
	case LIST_REVERSE:
		model->order.is_reversed ^= true;
		model->selection = (struct selection){ 0 };
		break;
	case LIST_SWITCH_TREE:
		model->order.as_tree ^= true;
		model->selection.item = model->selection.placed;
		break;
	case LIST_FOLD:
		fold(model, amount);
		break;
	case LIST_SWITCH_KERNEL:
		model->shows_kernel_threads ^= true;
		break;
	case LIST_CHANGE_INTERVAL:
		change_interval(model, amount);
		break;
	case LIST_PAUSE:
		model->paused ^= true;
		break;
	case LIST_REDRAW:
		screen_resize();
		break;
	case LIST_HELP:
		model->shows_help = true;
		model->help = (struct selection){ 0 };
		break;
	case LIST_QUIT:
		model->quitting = true;
		break;
	}
}

// Returns whether that used the key up. Most keys close the help, and then do their work.
static bool close_help(struct list_model *model, enum list_action action)
{
	if (!model->shows_help || action == LIST_MOVE_ROWS || action == LIST_MOVE_PAGES)
		return false;
	model->shows_help = false;
	return action == LIST_OPEN || action == LIST_BACK || action == LIST_HELP;
}

void list_controls_press(struct list_model *model, int key)
{
	const struct binding *binding = binding_find(list_bindings, key);
	if (!model->prompt && !binding)
		return;
	list_model_notify(model, NULL);
	model->search.failed = false;
	if (model->prompt)
		type(model, key, binding);
	else if (!close_help(model, binding->action))
		perform(model, binding->action, binding->amount);
	list_model_arrange(model);
}
