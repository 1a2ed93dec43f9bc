#include "ui/live/views/stall_row.h"

#include "resolve/base/scoped.h"
#include "sampler/profile/stall_causes.h"
#include "ui/live/views/column.h"
#include "ui/report/stall_text.h"
#include "ui/report/time_text.h"
#include "ui/report/wait_text.h"

#define LENGTH_WIDTH 10
#define START_PRECISION (10 * MILLISECOND)
#define MEASURED_STALLS 64

static char *describe_wait(const struct stall *stall)
{
	if (stall->kind == ACTIVITY_RUNNING || stall->kind == ACTIVITY_QUEUED)
		return xstrdup(stall->kind == ACTIVITY_RUNNING ? "was busy" : "a CPU");
	SCOPED(free_pointer) char *brief = wait_brief_text(&stall->wait);
	if (stall->kind == ACTIVITY_DISK)
		return concat("disk", brief[0] ? ": " : "", brief, NULL);
	return xstrdup(brief[0] ? brief : "a lock");
}

struct stall_columns stall_columns_fit(const struct model *model, int width)
{
	const struct lanes *lanes = &model_tally(model)->lanes;
	struct time_text last =
		time_text_offset(viewport_span(lanes->viewport).end, START_PRECISION);
	struct stall_columns columns = {
		.start = (int)strlen(last.text), .thread = 8, .wait = 11, .holder = 8
	};
	for (size_t i = 0; i < MIN(arrlenu(lanes->stalls), MEASURED_STALLS); i++) {
		const struct stall *stall = lanes->stalls[i];
		SCOPED(free_pointer) char *wait = describe_wait(stall);
		columns.thread = MAX(columns.thread, 2 + pen_measure(stall->thread.name.text));
		columns.holder = MAX(columns.holder, 2 + pen_measure(stall->holder.name.text));
		columns.wait = MAX(columns.wait, 2 + pen_measure(wait));
	}
	columns.thread = MIN(columns.thread, MAX(width / 6, 8));
	columns.holder = MIN(columns.holder, MAX(width / 6, 8));
	columns.wait = MIN(columns.wait, width / 4);
	width -= 1 + LENGTH_WIDTH + columns.start + 2 + columns.thread + columns.wait +
		 columns.holder;
	columns.cause = width >= 54 ? width / 3 : 0;
	columns.line = width >= 45 ? MIN((width - columns.cause) * 2 / 5, 28) : 0;
	columns.function = MIN(width - columns.cause - columns.line, 48);
	return columns;
}

void stall_row_draw_heading(const struct stall_columns *columns, size_t count, struct pen pen)
{
	SCOPED(free_pointer) char *title = xasprintf("%zu STALL%s", count, count == 1 ? "" : "S");
	pen_print(&pen, " %-*s%*s  ", LENGTH_WIDTH + 1, title, columns->start - 1, "AT");
	pen_column(&pen, columns->thread, "THREAD");
	pen_column(&pen, columns->wait, "WAITED FOR");
	pen_column(&pen, columns->function, "IN");
	pen_column(&pen, columns->line, "LINE");
	pen_column(&pen, columns->holder, "HELD BY");
	pen_column(&pen, columns->cause, "CAUSE");
	pen_fill(&pen);
}

static void draw_function(const struct model *model, struct pen *pen, int width,
			  const struct place *line)
{
	if (line && width > 0)
		column_draw_name(model, pen, width, line);
	else
		pen_cell(pen, width, "");
}

void stall_row_draw(const struct model *model, const struct stall_columns *columns,
		    const struct stall *stall, struct pen *pen)
{
	pen_print(pen_in(pen, STYLE_STRONG), "%*s%c ", LENGTH_WIDTH - 2,
		  time_text_length(span_length(stall->span)).text, stall->is_open ? '+' : ' ');
	pen_print(pen_in(pen, STYLE_FAINT), "%*s  ", columns->start,
		  time_text_offset(stall->span.start, START_PRECISION).text);
	pen_column(pen_in(pen, STYLE_PLAIN), columns->thread, stall->thread.name.text);
	SCOPED(free_pointer) char *wait = describe_wait(stall);
	bool is_busy = stall->kind == ACTIVITY_RUNNING;
	pen_column(pen_in(pen, is_busy ? STYLE_RUNNING : STYLE_BLOCKED), columns->wait, wait);
	const struct place *line =
		is_busy ? stall_common_line(stall) : stack_own_line(stall->stack);
	draw_function(model, pen_in(pen, STYLE_PLAIN), columns->function, line);
	column_draw_line(pen, columns->line, line);
	SCOPED(free_pointer)
	char *id = stall->holder.tid ? xasprintf("%d", stall->holder.tid) : xstrdup("");
	pen_column(pen, columns->holder, stall->holder.number ? stall->holder.name.text : id);
	if (columns->cause)
		draw_function(model, pen, columns->cause, stall_cause_place(stall));
}
