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
	for (int row = 0; row < pane.rows; row++) {
		struct pen pen = pen_at(pane, row, STYLE_FAINT);
		pen.column += area->columns;
		pen_print(&pen, "│");
	}
	pane.left += area->columns + 1;
	pane.columns -= area->columns + 1;
	return pane;
}

// Keep one of each run of equal lines. Returns a vector of how long the runs were.
static int *fold_repeats(const struct term **lines)
{
	int *repeats = NULL;
	for (size_t i = 0; i < arrlenu(lines); i++) {
		if (i && lines[i] == lines[arrlen(repeats) - 1]) {
			arrlast(repeats)++;
		} else {
			lines[arrlen(repeats)] = lines[i];
			arrput(repeats, 1);
		}
	}
	if (lines)
		arrsetlen(lines, arrlenu(repeats));
	return repeats;
}

// The columns are as wide as these lines need, within limits.
static void draw_lines(const struct model *model, struct area area, const struct term **lines,
		       const int *repeats, int count, int focused)
{
	int place = 0;
	int module = 0;
	for (int i = 0; i < count; i++) {
		place = MAX(place, lines[i]->file ? pen_measure(lbasename(lines[i]->file)) + 7 : 0);
		module = MAX(module, pen_measure(lines[i]->module));
	}
	place = MIN(place, area.columns * 3 / 10);
	module = MIN(module, area.columns / 5);
	for (int i = 0; i < count; i++) {
		struct pen pen = pen_at(area, i, i == focused ? STYLE_STRONG : STYLE_PLAIN);
		pen_cell(&pen, 2, "");
		if (repeats[i] > 1)
			pen_print(&pen, "%d× ", repeats[i]);
		column_draw_name(model, &pen, pen_room(&pen) - place - module, lines[i]);
		column_draw_place(pen_in(&pen, STYLE_PLAIN), place, lines[i]);
		pen_cell(pen_in(&pen, STYLE_FAINT), module, lines[i]->module);
	}
}

// The index of the frame that is the subject, or else the count.
static int find_subject(struct model *model, const struct term **lines)
{
	const struct term *term = model->subject.term;
	term = term ? glossary_adopt(&model->glossary, term) : NULL;
	int index = 0;
	while (index < arrlen(lines) && (!term || lines[index]->as[term->kind] != term))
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
	const struct moment_thread *waiter = model_waiter(model);
	const struct stack *stack = model->subject.stack;
	const struct wait *cause = waiter ? &waiter->status.wait : stack ? stack->wait : NULL;
	SCOPED(free_pointer)
	char *wait = cause ? waiting_describe(cause, model_holder(model)) : NULL;
	if (wait) {
		pen = pen_at(area_take_top(area, 1), 0, STYLE_BLOCKED);
		pen_print(&pen, "  %s", wait);
	}
}

void stack_pane_draw(struct model *model, struct area area, const char *title)
{
	const struct term **lines = NULL;
	if (model->subject.stack)
		glossary_trace(&model->glossary, model->subject.stack, model->settings.internals,
			       &lines);
	int *repeats = fold_repeats(lines);
	int count = (int)arrlen(lines);
	int focused = find_subject(model, lines);
	// The row has been named since it was counted. Its stack comes with the next refresh.
	if (focused == count && !model->paused && model->subject.term &&
	    model->subject.term->unnamed)
		count = 0;
	int first = focused >= count || focused < area.rows - 3 ? 0 : focused - CALLEES_SHOWN;
	first = MAX(MIN(first, count - area.rows + 2), 0);
	draw_title(model, &area, title, first);
	int shown = count - first > area.rows ? MAX(area.rows - 1, 0) : count - first;
	if (lines)
		draw_lines(model, area, lines + first, repeats + first, shown, focused - first);
	struct pen pen = pen_at(area, shown, STYLE_FAINT);
	if (first + shown < count)
		pen_print(&pen, "  and %d more", count - first - shown);
	arrfree(lines);
	arrfree(repeats);
}
