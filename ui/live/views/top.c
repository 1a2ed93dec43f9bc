// Functions, lines or modules by their time; and the callers and callees of one.
#include "resolve/base/scoped.h"
#include "ui/live/views/column.h"
#include "ui/live/views/stack_pane.h"
#include "ui/live/views/view.h"
#include "ui/report/wait_text.h"

#define RELATION_WIDTH 10

struct table {
	const struct model *model;
	const struct tally *tally;
	int bar, name, line, module, wait; // The widths of columns.
};

static void ask(const struct model *model, struct query *query)
{
	query->need = arrlen(model->relatives) ? NEED_RELATIVES : NEED_ROWS;
	query->focus = arrlen(model->relatives) ? arrlast(model->relatives).place : NULL;
}

// The lightest caller comes first, so that the heaviest relatives are next to the function.
static const struct row *row_at(const struct tally *tally, int index)
{
	int callers = (int)arrlen(tally->callers);
	int own = (int)arrlen(tally->rows);
	return index < callers	       ? &tally->callers[callers - 1 - index]
	       : index < callers + own ? &tally->rows[index - callers]
				       : &tally->callees[index - callers - own];
}

static uint64_t item_at(void *context, int index)
{
	const struct tally *tally = ((struct table *)context)->tally;
	// One function may be both a caller and a callee.
	return (uintptr_t)row_at(tally, index)->place + (index < arrlen(tally->callers));
}

static bool matches(void *context, int index, const char *text)
{
	return place_matches(row_at(((struct table *)context)->tally, index)->place, text);
}

static struct table fit_columns(const struct model *model, int width)
{
	struct table table = { .model = model, .tally = model_tally(model) };
	const struct query *query = &table.tally->query;
	enum grouping kind = query->focus ? query->focus->kind : query->grouping;
	table.bar = width >= 90 ? width / 9 : 0;
	width -= 1 + table.bar + SHARE_WIDTH + (query->focus ? RELATION_WIDTH : SHARE_WIDTH);
	if (width >= 40) {
		bool with_line = kind == BY_LINE || (query->focus && kind == BY_FUNCTION);
		table.line = with_line ? MIN(width * 3 / 10, 32) : 0;
		table.module = kind == BY_MODULE || (with_line && !query->focus && width < 100)
				       ? 0
				       : MIN(width / 5 + 1, 24);
		table.wait = query->cpu_only || query->focus ? 0 : MIN(width / 3, 44);
	}
	table.name = width - table.line - table.module - table.wait;
	return table;
}

static void draw_heading(const struct table *table, struct pen pen)
{
	const struct query *query = &table->tally->query;
	if (query->focus) {
		pen_print(&pen, " %*s SHARE ", RELATION_WIDTH, "");
	} else {
		pen_print(&pen, "  %sSELF %sTOTAL ", query->by_total ? " " : "▾",
			  query->by_total ? "▾" : " ");
	}
	pen_column(&pen, table->bar, "");
	bool modules = (query->focus ? query->focus->kind : query->grouping) == BY_MODULE;
	pen_column(&pen, table->name, modules ? "MODULE" : "FUNCTION");
	pen_column(&pen, table->line, "LINE");
	pen_column(&pen, table->module, "MODULE");
	pen_column(&pen, table->wait, "WAITS ON");
	pen_fill(&pen);
}

static void draw_wait(const struct row *row, struct pen *pen, int width)
{
	if (!row_wait(row))
		return;
	SCOPED(free_pointer) char *wait = wait_brief_text(row_wait(row));
	SCOPED(free_pointer) char *text = xasprintf("%s%s", wait, row->several_waits ? ", …" : "");
	pen_cell(pen_in(pen, STYLE_BLOCKED), width, text);
}

static void draw_row(void *context, int index, struct pen *pen)
{
	const struct table *table = context;
	const struct tally *tally = table->tally;
	const struct row *row = row_at(tally, index);
	int relation = index - (int)arrlen(tally->callers);
	bool focused = tally->query.focus;
	if (focused)
		pen_column(pen_in(pen, STYLE_FAINT), RELATION_WIDTH,
			   relation < 0 ? " caller"
			   : relation	? "   callee"
					: "");
	else
		column_draw_share(tally, pen, row->self);
	column_draw_share(tally, pen_in(pen, STYLE_PLAIN), row->total);
	if (focused || tally->query.by_total)
		column_draw_bar(pen, table->bar, row->total, row->blocked, tally->rows->total);
	else
		column_draw_bar(pen, table->bar, row->self, row->self_blocked, tally->rows->self);
	column_draw_name(table->model,
			 pen_in(pen, focused && !relation ? STYLE_STRONG : STYLE_PLAIN),
			 table->name, row->place);
	column_draw_line(pen_in(pen, STYLE_PLAIN), table->line, row->line);
	pen_column(pen_in(pen, STYLE_FAINT), table->module, row->place->module);
	draw_wait(row, pen, table->wait);
}

static struct selection *selection_of(struct model *model)
{
	return arrlen(model->relatives) ? &arrlast(model->relatives).selection
					: &model->selections[VIEW_TOP];
}

static struct list list_rows(struct table *table)
{
	const struct tally *tally = table->tally;
	int callers = (int)arrlen(tally->callers);
	int count = callers + (int)(arrlen(tally->rows) + arrlen(tally->callees));
	return (struct list){ table, count, callers, item_at, matches, draw_row };
}

static void update(struct model *model, struct area area)
{
	stack_pane_take(&area);
	struct table table = fit_columns(model, area.columns);
	struct list list = list_rows(&table);
	struct selection *selection = selection_of(model);
	if (!list_place(&list, selection, &model->search, area.rows - 1))
		return;
	const struct row *row = row_at(table.tally, selection->index);
	bool at_line =
		selection->index < arrlen(table.tally->callers) || row->place->kind != BY_FUNCTION;
	model->selected = (struct selected){ .place = row->place,
					     .line = at_line ? row->line : NULL,
					     .stack = row->hottest->stack };
}

static void draw(const struct model *model, struct area area)
{
	struct area pane = stack_pane_take(&area);
	struct table table = fit_columns(model, area.columns);
	struct list list = list_rows(&table);
	draw_heading(&table, pen_at(area_take_top(&area, 1), 0, STYLE_HEADING));
	if (!list.count) {
		view_draw_empty(model, area);
		return;
	}
	list_draw(&list,
		  arrlen(model->relatives) ? &arrlast(model->relatives).selection
					   : &model->selections[VIEW_TOP],
		  &model->search, area);
	stack_pane_draw(model, pane, "hottest stack");
}

static void open_selection(struct model *model)
{
	const struct place *place = model->selected.place;
	if (!place)
		return;
	struct selection *selection = selection_of(model);
	selection->item = selection->placed;
	if (place == model_tally(model)->query.focus)
		view_show(model, VIEW_SOURCE);
	else
		arrput(model->relatives, (struct opened_function){ .place = place });
}

static bool act(struct model *model, enum action action, int amount)
{
	struct query *settings = &model->settings;
	if (action == OPEN || (action == MOVE_SIDEWAYS && amount > 0)) {
		open_selection(model);
	} else if ((action == BACK || action == MOVE_SIDEWAYS) && arrlen(model->relatives)) {
		arrsetlen(model->relatives, arrlenu(model->relatives) - 1);
	} else if (action == SORT) {
		settings->by_total ^= true;
	} else if (action == GROUP) {
		settings->grouping = (settings->grouping + 1) % GROUPING_COUNT;
		vec_clear(model->relatives);
		model->selections[VIEW_TOP] = (struct selection){ 0 };
	} else {
		return view_move(selection_of(model), action, amount);
	}
	return true;
}

void view_top_select(struct model *model, const struct place *line)
{
	model->selections[VIEW_TOP].item = (uintptr_t)line->as[model->settings.grouping];
}

const struct view view_top = { "Top", ask, update, draw, act };
