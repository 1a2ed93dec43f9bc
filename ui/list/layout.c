#include "ui/list/layout.h"

#include "resolve/base/scoped.h"
#include "ui/list/controls.h"
#include "ui/list/header.h"
#include "ui/list/table.h"
#include "ui/live/terminal/footer.h"
#include "ui/live/terminal/screen.h"
#include "ui/report/time_text.h"

#define PANE_ROWS 5
#define MIN_ROWS_FOR_PANE 14
#define MIN_ROWS_FOR_HEADER 9
#define MAX_NOTICE_ROWS 3

struct list_layout {
	struct area header, filter, table, pane, footer;
};

static struct list_layout divide_screen(const struct list_model *model)
{
	int rows = screen_rows();
	struct list_layout layout = { .table = { 0, 0, rows, screen_columns() } };
	struct area *rest = &layout.table;
	int footer_rows = model->notice ? pen_measure_wrapped(rest->columns, model->notice) : 1;
	layout.footer = area_take_bottom(rest, rows > 3 ? MIN(footer_rows, MAX_NOTICE_ROWS) : 0);
	if (model->shows_help)
		return layout;
	layout.header = area_take_top(rest, rows >= MIN_ROWS_FOR_HEADER ? LIST_HEADER_ROWS : 0);
	layout.filter = area_take_top(rest, model->filter.text[0] && rows > 4);
	layout.pane = area_take_bottom(rest, rows >= MIN_ROWS_FOR_PANE ? PANE_ROWS : 0);
	return layout;
}

static void draw_pane_title(const struct listed_process *process, struct pen pen)
{
	const struct process_activity *activity = &process->activity;
	pen_print(&pen, "─ ");
	pen_print(pen_in(&pen, STYLE_STRONG), "%d %s", process->pid, activity->name.text);
	if (process->container.text[0])
		pen_print(pen_in(&pen, STYLE_PLAIN), "  %s", process->container.text);
	pen_print(pen_in(&pen, STYLE_PLAIN), "  %u thread%s", activity->threads,
		  activity->threads == 1 ? "" : "s");
	if (activity->start_time)
		pen_print(&pen, "  up %s",
			  time_text_floor(clock_read(CLOCK_BOOTTIME) - activity->start_time).text);
	if (activity->kernel_share > 0)
		pen_print(&pen, "  %.0f%% in the kernel", 100 * activity->kernel_share);
	pen_cell(&pen, 1, "");
	pen_rule(pen_in(&pen, STYLE_FAINT));
}

// The caller frees it.
static char *describe_where(const struct list_model *model, const struct listed_process *process)
{
	const struct process_activity *activity = &process->activity;
	const struct where *where = looks_find(&model->looks, process);
	const char *text = where && where->full ? where->full : "";
	if (list_model_is_silent(model, process))
		text = "Reading it through /proc blocks, as when its memory map stays locked or "
		       "its files do not answer";
	else if (activity_has_exited(activity))
		return xasprintf("It has exited, and its parent, %d, has yet to wait for it",
				 activity->parent);
	if (!activity->kernel_function.text[0])
		return xstrdup(text);
	return xasprintf("%s%sThread %d sleeps in the kernel's %s", text, text[0] ? ". " : "",
			 activity->stuck_tid, activity->kernel_function.text);
}

static void draw_pane(const struct list_model *model, struct area area)
{
	const struct listed_process *process = list_model_selected(model);
	if (!process || !area.rows)
		return;
	draw_pane_title(process, pen_at(area_take_top(&area, 1), 0, STYLE_FAINT));
	SCOPED(free_pointer) char *where = describe_where(model, process);
	int rows = pen_measure_wrapped(area.columns, where);
	pen_wrap(area_take_top(&area, MIN(MAX(rows, 1), area.rows - 1)), STYLE_PLAIN, where);
	SCOPED(free_pointer)
	char *command = xstrndup(process->command ?: "", 4 * (size_t)(area.rows * area.columns));
	pen_wrap(area, STYLE_FAINT, command);
}

static void draw_footer(const struct list_model *model, struct area area)
{
	struct pen pen = pen_at(area, 0, STYLE_WARNING);
	if (model->prompt == LIST_PROMPT_SEARCH)
		footer_draw_prompt(&pen, "Search", model->search_text.text, model->search.failed);
	else if (model->prompt)
		footer_draw_prompt(&pen, "Filter", model->filter.text, false);
	else if (model->notice)
		pen_wrap(area, STYLE_WARNING, model->notice);
	else if (model->search.failed)
		pen_print(&pen, "no match for '%s'", model->search_text.text);
	else
		list_controls_draw_hints(model, &pen);
}

void list_layout_update(struct list_model *model)
{
	struct area area = divide_screen(model).table;
	if (model->shows_help)
		help_place(&list_help, &model->help, area);
	else if (model->has_listing)
		table_place(model, area);
}

void list_layout_draw(const struct list_model *model)
{
	struct list_layout layout = divide_screen(model);
	screen_clear();
	if (model->shows_help) {
		help_draw(&list_help, &model->help, layout.table);
	} else if (!model->has_listing) {
		pen_wrap(layout.table, STYLE_FAINT, "  Reading /proc…");
	} else {
		list_header_draw(model, layout.header);
		struct pen pen = pen_at(layout.filter, 0, STYLE_WARNING);
		pen_print(&pen, " Only what matches '%s'", model->filter.text);
		pen_print(pen_in(&pen, STYLE_FAINT), "  (Esc widens)");
		table_draw(model, layout.table);
		draw_pane(model, layout.pane);
	}
	draw_footer(model, layout.footer);
	screen_show();
}

const struct listed_process **list_layout_on_view(const struct list_model *model)
{
	return model->shows_help ? NULL : table_on_view(model, divide_screen(model).table);
}
