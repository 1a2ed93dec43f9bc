#include "ui/list/table.h"

#include "resolve/base/scoped.h"
#include "ui/live/short_command.h"
#include "ui/live/short_name.h"
#include "ui/report/text.h"

#define MAX_CONTAINER_WIDTH 24
#define MAX_WHERE_WIDTH 48
#define NOTABLE_WAITING 0.1

struct table {
	const struct list_model *model;
	int widths[COLUMN_COUNT]; // 0 for a column that is left out.
	int where_width;
};

static int measure_containers(const struct listing *listing)
{
	size_t width = 0;
	vec_each(process, listing->processes)
		width = MAX(width, strlen(process->container.text));
	return (int)MIN(width, MAX_CONTAINER_WIDTH);
}

static struct table lay_out(const struct list_model *model, int screen_columns)
{
	struct table table = { .model = model };
	const struct listed_process *processes = model->listing.processes;
	int room = screen_columns - 1;
	for (enum column_id id = 0; id < COLUMN_COMMAND; id++) {
		const struct column *column = &list_columns[id];
		int width = column->width;
		if (id == COLUMN_PID)
			width = processes ? (int)strlen(column_format(id, &arrlast(processes)).text)
					  : 1;
		if (id == COLUMN_CONTAINER)
			width = MIN(measure_containers(&model->listing), screen_columns / 6);
		if (id != model->order.column && (!width || screen_columns < column->min_screen))
			continue;
		table.widths[id] = MAX(width, (int)strlen(column->title));
		room -= table.widths[id] + 1;
	}
	table.where_width = MIN(room / 2, MAX_WHERE_WIDTH);
	return table;
}

static void draw_cell(struct pen *pen, const struct table *table, enum column_id id,
		      const char *text)
{
	if (!table->widths[id])
		return;
	if (list_columns[id].is_text)
		pen_cell(pen, table->widths[id], text);
	else
		pen_print(pen, "%*s", table->widths[id], text);
	pen_cell(pen, 1, "");
}

static void draw_heading(const struct table *table, struct pen pen)
{
	const struct row_order *order = &table->model->order;
	pen_cell(&pen, 1, "");
	for (enum column_id id = 0; id < COLUMN_COMMAND; id++)
		draw_cell(pen_in(&pen, id == order->column ? STYLE_INVERSE : STYLE_HEADING), table,
			  id, list_columns[id].title);
	pen_column(pen_in(&pen, STYLE_HEADING), table->where_width, "WHERE");
	pen_print(pen_in(&pen, order->column == COLUMN_COMMAND ? STYLE_INVERSE : STYLE_HEADING),
		  "%s", list_columns[COLUMN_COMMAND].title);
	pen_fill(pen_in(&pen, STYLE_HEADING));
}

static enum style style_of(enum column_id id, const struct process_activity *activity,
			   const char *text)
{
	if (!list_columns[id].is_text && !text[strspn(text, "0.:")])
		return STYLE_FAINT;
	if (id == COLUMN_UNINTERRUPTIBLE ||
	    (id == COLUMN_WAITING && activity->waiting >= NOTABLE_WAITING))
		return STYLE_WARNING;
	return id == COLUMN_CPU && activity->cpu >= BUSY_CPU ? STYLE_STRONG : STYLE_PLAIN;
}

static void draw_where(const struct table *table, const struct listed_process *process,
		       struct pen *pen)
{
	struct where_cell where = list_model_where(table->model, process);
	SCOPED(free_pointer) char *text = name_shorten(where.text, table->where_width - 1);
	pen_column(pen_in(pen, where.style), table->where_width, text);
}

static void draw_branches(const struct process_row *row, struct pen *pen)
{
	unsigned depth = MIN(row->depth, MAX_DRAWN_DEPTH);
	// A deep tree loses its left side, so that the commands keep some room.
	unsigned first = depth - MIN(depth, (unsigned)pen_room(pen) / 4);
	for (unsigned i = first; i < depth; i++) {
		bool goes_on = row->branches >> i & 1;
		pen_cell(pen, 2, i + 1 < depth ? goes_on ? "│" : "" : goes_on ? "├─" : "└─");
	}
	if (row->hidden)
		pen_print(pen_in(pen, STYLE_KEY), "+%zu ", row->hidden);
}

static void draw_command(const struct list_model *model, const struct listed_process *process,
			 struct pen *pen)
{
	if (!process->command) {
		pen_print(pen_in(pen, STYLE_FAINT), "[%s]", process->activity.name.text);
		return;
	}
	const char *rest = process->command;
	for (int i = SIDEWAYS_STEP; i < model->sideways && *rest; i++)
		text_next(&rest);
	SCOPED(free_pointer)
	char *shortened = model->sideways ? NULL : short_command(rest, pen_room(pen));
	pen_cell(pen_in(pen, STYLE_PLAIN), pen_room(pen), shortened ?: rest);
}

static void draw_row(void *context, int index, struct pen *pen)
{
	const struct table *table = context;
	const struct process_row *row = &table->model->rows[index];
	for (enum column_id id = 0; id < COLUMN_COMMAND; id++) {
		struct figure figure = column_format(id, row->process);
		draw_cell(pen_in(pen, style_of(id, &row->process->activity, figure.text)), table,
			  id, figure.text);
	}
	draw_where(table, row->process, pen);
	draw_branches(row, pen_in(pen, STYLE_FAINT));
	draw_command(table->model, row->process, pen);
}

static uint64_t key_of_row(void *context, int index)
{
	const struct table *table = context;
	return listed_process_key(table->model->rows[index].process);
}

static bool row_matches(void *context, int index, const char *text)
{
	const struct table *table = context;
	return list_model_matches(table->model, table->model->rows[index].process, text);
}

static struct list list_of(struct table *table)
{
	return (struct list){ .context = table,
			      .count = (int)arrlen(table->model->rows),
			      .item = key_of_row,
			      .matches = row_matches,
			      .draw = draw_row };
}

void table_place(struct list_model *model, struct area area)
{
	struct table table = { .model = model };
	struct list list = list_of(&table);
	list_place(&list, &model->selection, &model->search, area.rows - 1);
}

void table_draw(const struct list_model *model, struct area area)
{
	struct table table = lay_out(model, area.columns);
	draw_heading(&table, pen_at(area_take_top(&area, 1), 0, STYLE_HEADING));
	struct list list = list_of(&table);
	list_draw(&list, &model->selection, &model->search, area);
	if (!list.count)
		pen_wrap(area, STYLE_FAINT,
			 model->filter.text[0] ? "  Nothing matches."
					       : "  There is no other process.");
}

const struct listed_process **table_on_view(const struct list_model *model, struct area area)
{
	const struct listed_process **processes = NULL;
	int first = model->selection.first_shown;
	for (int i = first; i < MIN(arrlen(model->rows), first + area.rows - 1); i++)
		arrput(processes, model->rows[i].process);
	return processes;
}
