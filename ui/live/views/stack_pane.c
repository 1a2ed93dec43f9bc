#include "ui/live/views/stack_pane.h"

#include "resolve/base/scoped.h"
#include "ui/live/views/column.h"
#include "ui/live/waiting.h"

#define MIN_ROWS 8
#define MIN_COLUMNS_FOR_SIDE 160
#define CALLEES_SHOWN 2

bool stack_pane_fits_beside(struct area area)
{
	return area.columns >= MIN_COLUMNS_FOR_SIDE;
}

struct area stack_pane_take(struct area *area)
{
	if (!stack_pane_fits_beside(*area))
		return area_take_bottom(area, area->rows < MIN_ROWS ? 0 : area->rows * 2 / 5);
	struct area pane = *area;
	area->columns = area->columns * 3 / 5;
	pane.left += area->columns + 1;
	pane.columns -= area->columns + 1;
	return pane;
}

// Keep one of each run of equal lines. Returns a vector of how long the runs were.
static int *fold_repeats(struct stack_frame *frames)
{
	int *repeats = NULL;
	for (size_t i = 0; i < arrlenu(frames); i++) {
		if (i && frames[i].line == frames[arrlen(repeats) - 1].line) {
			arrlast(repeats)++;
		} else {
			frames[arrlen(repeats)] = frames[i];
			arrput(repeats, 1);
		}
	}
	if (frames)
		arrsetlen(frames, arrlenu(repeats));
	return repeats;
}

// The columns are as wide as these lines need, within limits.
static void draw_lines(const struct model *model, struct area area,
		       const struct stack_frame *frames, const int *repeats, int count, int focused)
{
	int file = 0;
	int module = 0;
	for (int i = 0; i < count; i++) {
		file = MAX(file, frames[i].line->file
					 ? pen_measure(lbasename(frames[i].line->file)) + 7
					 : 0);
		module = MAX(module, pen_measure(frames[i].line->module));
	}
	file = MIN(file, area.columns * 3 / 10);
	module = MIN(module, area.columns / 5);
	for (int i = 0; i < count; i++) {
		struct pen pen = pen_at(area, i, i == focused ? STYLE_STRONG : STYLE_PLAIN);
		pen_cell(&pen, 2, "");
		if (repeats[i] > 1)
			pen_print(&pen, "%d× ", repeats[i]);
		column_draw_name(model, &pen, pen_room(&pen) - file - module, frames[i].line);
		column_draw_line(pen_in(&pen, STYLE_PLAIN), file, frames[i].line);
		pen_cell(pen_in(&pen, STYLE_FAINT), module, frames[i].line->module);
	}
}

// The index of the frame that is selected, or else the count.
static int find_selected(const struct model *model, const struct stack_frame *frames)
{
	const struct place *place = model->selected.place;
	int index = 0;
	while (index < arrlen(frames) && (!place || frames[index].line->as[place->kind] != place))
		index++;
	return index;
}

static void draw_title(const struct model *model, struct area *area, const char *title, int first)
{
	struct pen pen = pen_at(area_take_top(area, 1), 0, STYLE_FAINT);
	pen_print(&pen, "──");
	pen_print(pen_in(&pen, STYLE_PLAIN), first ? " %s, without its innermost %d " : " %s ",
		  title, first);
	pen_rule(pen_in(&pen, STYLE_FAINT));
	const struct profile_thread *waiter = model_waiter(model);
	const struct stack *stack = model->selected.stack;
	const struct wait *cause = waiter ? &waiter->status.wait : stack ? stack->wait : NULL;
	SCOPED(free_pointer)
	char *wait = cause ? waiting_describe(cause, model_holder(model)) : NULL;
	if (!wait && waiter && waiter->queued_load >= NOTABLE_QUEUED_LOAD)
		wait = xasprintf("waits for a CPU %.0f%% of the time", 100 * waiter->queued_load);
	if (wait) {
		pen = pen_at(area_take_top(area, 1), 0, STYLE_BLOCKED);
		pen_print(&pen, "  %s", wait);
	}
}

void stack_pane_draw(const struct model *model, struct area area, const char *title)
{
	for (int row = 0; area.left && row < area.rows; row++) {
		struct pen pen = pen_at(area, row, STYLE_FAINT);
		pen.column--;
		pen_print(&pen, "│");
	}
	struct stack_frame *frames = NULL;
	if (model->selected.stack)
		stack_list_frames(model->selected.stack, model->settings.internals, &frames);
	int *repeats = fold_repeats(frames);
	int count = (int)arrlen(frames);
	int focused = find_selected(model, frames);
	// The row has been named since it was counted. Its stack comes with the next refresh.
	if (focused == count && model->selected.place && model->selected.place->unnamed)
		count = 0;
	int first = focused >= count || focused < area.rows - 3 ? 0 : focused - CALLEES_SHOWN;
	first = MAX(MIN(first, count - area.rows + 2), 0);
	draw_title(model, &area, title, first);
	int shown = count - first > area.rows ? MAX(area.rows - 1, 0) : count - first;
	if (frames)
		draw_lines(model, area, frames + first, repeats + first, shown, focused - first);
	struct pen pen = pen_at(area, shown, STYLE_FAINT);
	if (first + shown < count)
		pen_print(&pen, "  and %d more", count - first - shown);
	arrfree(frames);
	arrfree(repeats);
}
