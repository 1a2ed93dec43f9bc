// A lane for each thread or pool, with the longest stalls below. One selection runs through both.
#include "resolve/base/scoped.h"
#include "ui/live/narrowing.h"
#include "ui/live/terminal/screen.h"
#include "ui/live/views/lane.h"
#include "ui/live/views/stack_pane.h"
#include "ui/live/views/stall_row.h"
#include "ui/live/views/timeline_actions.h"
#include "ui/live/views/timeline_details.h"
#include "ui/report/stall_text.h"
#include "ui/report/time_text.h"

#define WIDE_COLUMNS 120
#define ID_WIDTH 8
#define NAME_WIDTH 17 // With the mark of the selection.
#define MIN_STALL_ROWS 4
#define MIN_ROWS_FOR_PANE 14

struct page {
	const struct model *model;
	const struct lanes *lanes;
	const struct lane **rows; // A vector. The first, NULL, is for the stalls of all threads.
	bool shows_members;
	struct stall_columns columns; // Only for drawing.
	struct area axis, lane_area, marks, legend, title, stall_area, details, pane;
};

static int label_width(void)
{
	return NAME_WIDTH + (screen_columns() >= WIDE_COLUMNS ? ID_WIDTH : 0);
}

static int count_columns(void)
{
	return screen_columns() - label_width();
}

static void ask(const struct model *model, struct query *query)
{
	query->need = NEED_LANES;
	query->viewport = time_cursor_viewport(&model->timeline.cursor, count_columns());
}

// Pools are shown as their threads if all of those fit in @room rows, unless the user has chosen.
static void list_lanes(struct page *page, int room)
{
	int threads = 0;
	vec_each(lane, page->lanes->all)
		threads += !lane->members;
	const struct timeline_state *state = &page->model->timeline;
	page->shows_members = state->pools_chosen ? state->shows_members : 1 + threads <= room;
	arrput(page->rows, NULL);
	vec_each(lane, page->lanes->all) {
		if (page->shows_members ? !lane->members : !lane->is_member)
			arrput(page->rows, lane);
	}
}

static void page_open(struct page *page, const struct model *model, struct area area)
{
	*page = (struct page){ .model = model, .lanes = &model_tally(model)->lanes };
	page->axis = area_take_top(&area, 1);
	int details = area.rows < 12 ? 0 : area.columns < WIDE_COLUMNS ? 3 : 2;
	int below = 3 + details + MIN_STALL_ROWS; // With the marks, the legend and the title.
	int room = MAX(area.rows - below, area.rows / 2 - 1);
	room = MAX(MIN(room, area.rows * 2 / 3), 2);
	list_lanes(page, room);
	page->lane_area = area_take_top(&area, MIN(room, (int)arrlen(page->rows)));
	page->marks = area_take_top(&area, 1);
	page->legend = area_take_top(&area, area.rows > 3);
	page->details = area_take_bottom(&area, MIN(details, MAX(area.rows - 2, 0)));
	if (stack_pane_fits_beside(area) || area.rows >= MIN_ROWS_FOR_PANE)
		page->pane = stack_pane_take(&area);
	page->title = area_take_top(&area, 1);
	page->stall_area = area;
}

static void page_release(struct page *page)
{
	arrfree(page->rows);
}

// NULL for the row of a lane.
static const struct stall *stall_at(const struct page *page, int index)
{
	return index < arrlen(page->rows) ? NULL : page->lanes->stalls[index - arrlen(page->rows)];
}

static uint64_t item_at(void *context, int index)
{
	const struct page *page = context;
	if (stall_at(page, index))
		return stall_key(stall_at(page, index));
	const struct lane *lane = page->rows[index];
	// A pool is the same item as its first thread, so the selection survives a regrouping.
	return lane ? (uint64_t)lane->track->status.thread << 2 | 2 : 1;
}

static bool matches(void *context, int index, const char *text)
{
	const struct page *page = context;
	const struct stall *stall = stall_at(page, index);
	if (!stall && !page->rows[index])
		return false;
	const struct thread_status *thread = stall ? NULL : &page->rows[index]->track->status;
	SCOPED(free_pointer) char *wait = stall ? stall_text(stall) : NULL;
	SCOPED(free_pointer)
	char *words =
		stall ? xasprintf("%d %s %s", stall->thread.tid, stall->thread.name.text, wait)
		      : xasprintf("%d %s", thread->tid, thread->name.text);
	return strcasestr(words, text);
}

// The span of the selected stall, on the lanes of its thread and of its holder.
static struct span marked_span(const struct stall *stall, const struct lane *lane)
{
	if (stall && (!lane || lane_has_thread(lane, stall->thread.number)))
		return stall->span;
	return stall && stall->holder.number && lane_has_thread(lane, stall->holder.number)
		       ? stall->held
		       : (struct span){ 0 };
}

static void draw_lane(const struct page *page, int index, struct pen *pen)
{
	const struct model *model = page->model;
	const struct lane *lane = page->rows[index];
	int end = pen->column + label_width() - 1;
	if (label_width() > NAME_WIDTH && lane && !lane->members)
		pen_print(pen, "%*d ", ID_WIDTH - 1, lane->track->status.tid);
	else
		pen_cell(pen, label_width() - NAME_WIDTH, "");
	SCOPED(free_pointer) char *name = lane ? lane_describe_name(lane) : xstrdup("stalls");
	pen_column(pen_in(pen, lane ? STYLE_PLAIN : STYLE_STRONG), end - pen->column, name);
	struct lane_marks marks = { pen->selected ? timeline_cursor_column(model) : -1,
				    marked_span(model->selected.stall, lane) };
	if (lane)
		lane_draw(page->lanes, lane, marks, *pen);
	else
		lane_draw_stalls(page->lanes, marks, *pen);
	pen->column = pen->end;
}

static void draw_row(void *context, int index, struct pen *pen)
{
	const struct page *page = context;
	if (stall_at(page, index))
		stall_row_draw(page->model, &page->columns, stall_at(page, index), pen);
	else
		draw_lane(page, index, pen);
}

static struct list list_rows(struct page *page)
{
	int lanes = (int)arrlen(page->rows);
	int stalls = (int)arrlen(page->lanes->stalls);
	return (struct list){ page,    lanes + stalls, stalls ? lanes : lanes > 1,
			      item_at, matches,	       draw_row };
}

// The first of @rows out of @count to show, so that @index is among them unless it is negative.
static int scroll_to(int first, int index, int rows, int count)
{
	if (index >= 0)
		first = MAX(MIN(first, index), index - rows + 1);
	return MAX(MIN(first, count - rows), 0);
}

static void scroll(struct model *model, const struct page *page, int index)
{
	const struct stall *stall = stall_at(page, index);
	int lanes = (int)arrlen(page->rows);
	int lane = stall ? -1 : index;
	for (int i = 1; stall && i < lanes; i++)
		lane = lane_has_thread(page->rows[i], stall->thread.number) ? i : lane;
	struct timeline_state *state = &model->timeline;
	// The lane of the stalls stays at the top.
	state->first_lane =
		scroll_to(state->first_lane, lane - 1, page->lane_area.rows - 1, lanes - 1);
	state->first_stall = scroll_to(state->first_stall, stall ? index - lanes : 0,
				       page->stall_area.rows, (int)arrlen(page->lanes->stalls));
}

// Whether @stall is most of what the lane shows under the cursor.
static bool fills_cell(const struct model *model, const struct lane *lane,
		       const struct stall *stall)
{
	const struct cell *cell = &lane->cells[timeline_cursor_column(model)];
	struct span span = timeline_cursor_cell(model);
	return stall->kind == lane_shown_activity(cell) &&
	       lane_has_thread(lane, stall->thread.number) &&
	       span_length(span_overlap(stall->span, span)) * 2 * CELL_FULL >=
		       cell->parts[stall->kind] * span_length(span);
}

// The longest, or NULL.
static const struct stall *stall_under_cursor(const struct page *page, const struct lane *lane)
{
	vec_each(stall, page->lanes->stalls) {
		if (span_length(span_overlap((*stall)->span, timeline_cursor_cell(page->model))) &&
		    (!lane || fills_cell(page->model, lane, *stall)))
			return *stall;
	}
	return NULL;
}

static void select_row(struct model *model, const struct page *page, int index)
{
	struct timeline_state *state = &model->timeline;
	const struct stall *stall = stall_at(page, index);
	const struct lane *lane = stall ? NULL : page->rows[index];
	state->is_on_stall = stall;
	state->scope = lane ? (struct scope){ lane->members ? SCOPE_POOL : SCOPE_THREAD,
					      lane->track->status }
			    : (struct scope){ .kind = SCOPE_ALL };
	stall = stall ? stall : stall_under_cursor(page, lane);
	const struct stack *stack = stall ? stall->stack : NULL;
	free(state->details);
	if (stall) {
		state->details =
			stall_describe(stall, &model_tally(model)->snapshot->stats, page->details);
	} else if (lane) {
		struct lane_details details = lane_details_count(lane, timeline_cursor_cell(model),
								 timeline_cursor_column(model));
		state->details = lane_describe(lane, &details, model_tally(model)->snapshot);
		stack = details.stack;
	} else {
		state->details = xasprintf("%s, all threads",
					   time_text_span(timeline_cursor_cell(model)).text);
	}
	const struct place *line = model_own_line(model, stack);
	model->selected = (struct selected){ line ? line->as[BY_FUNCTION] : NULL, line, stack,
					     .stall = stall };
}

static void update(struct model *model, struct area area)
{
	SCOPED(page_release) struct page page;
	page_open(&page, model, area);
	struct list list = list_rows(&page);
	struct selection *selection = &model->selections[VIEW_TIMELINE];
	bool is_moving = selection->rows || selection->pages || model->search.pending ||
			 !selection->item || model->timeline.seeks_stall;
	model->timeline.seeks_stall = false;
	list_place(&list, selection, &model->search,
		   model->timeline.is_on_stall ? page.stall_area.rows : page.lane_area.rows);
	const struct stall *stall = stall_at(&page, selection->index);
	if (stall && is_moving) {
		struct span span = span_overlap(stall->span, viewport_span(page.lanes->viewport));
		model->timeline.cursor.time = span.start + span_length(span) / 2;
	}
	model->timeline.shows_members = page.shows_members;
	scroll(model, &page, selection->index);
	select_row(model, &page, selection->index);
}

// One part of the list, from the row @first up to @end.
static void draw_part(struct page *page, int first, int end, struct area area)
{
	struct list list = list_rows(page);
	list.count = end;
	struct selection selection = page->model->selections[VIEW_TIMELINE];
	selection.first_shown = first;
	list_draw(&list, &selection, &page->model->search, area);
}

static void draw_lanes(struct page *page)
{
	const struct model *model = page->model;
	struct viewport viewport = page->lanes->viewport;
	int count = (int)arrlen(page->rows);
	struct pen pen = pen_at(page->axis, 0, STYLE_HEADING);
	pen_cell(&pen, label_width(), label_width() > NAME_WIDTH ? "     TID THREAD" : " THREAD");
	lane_draw_axis(viewport, pen);
	struct area area = page->lane_area;
	draw_part(page, 0, 1, area_take_top(&area, 1));
	draw_part(page, 1 + model->timeline.first_lane, count, area);
	pen = pen_at(page->marks, 0, STYLE_FAINT);
	int hidden = count - page->lane_area.rows;
	SCOPED(free_pointer) char *more = hidden ? xasprintf(" and %d more", hidden) : xstrdup("");
	pen_cell(&pen, label_width(), more);
	lane_draw_marks(viewport,
			(struct lane_marks){ timeline_cursor_column(model), model->settings.span },
			*pen_in(&pen, STYLE_KEY));
	lane_draw_legend(viewport, pen_at(page->legend, 0, STYLE_FAINT));
}

static void draw_stalls(struct page *page)
{
	size_t count = arrlenu(page->lanes->stalls);
	int64_t shortest = model_tally(page->model)->snapshot->stats.shortest_stall;
	struct pen pen = pen_at(page->title, 0, STYLE_HEADING);
	page->columns = stall_columns_fit(page->model, page->title.columns);
	if (count)
		stall_row_draw_heading(&page->columns, count, pen);
	else if (model_tally(page->model)->snapshot->longest_dropped_stall)
		pen_print(pen_in(&pen, STYLE_PLAIN), " No stall that was kept is on view.");
	else if (shortest)
		pen_print(pen_in(&pen, STYLE_PLAIN), " No stall of %s or more is on view.",
			  time_text_length(shortest).text);
	else
		pen_print(pen_in(&pen, STYLE_PLAIN), " Stalls were not recorded.");
	int lanes = (int)arrlen(page->rows);
	draw_part(page, lanes + page->model->timeline.first_stall, lanes + (int)count,
		  page->stall_area);
}

static void draw(const struct model *model, struct area area)
{
	SCOPED(page_release) struct page page;
	page_open(&page, model, area);
	if (!page.lanes->all) {
		view_draw_empty(model, area);
		return;
	}
	draw_lanes(&page);
	draw_stalls(&page);
	pen_wrap(page.details, STYLE_BLOCKED, model->timeline.details);
	stack_pane_draw(model, page.pane,
			model->selected.stall ? "stack of the stall"
					      : "hottest stack under the cursor");
}

void view_timeline_switch_window(struct model *model)
{
	time_cursor_switch_window(&model->timeline.cursor, count_columns(),
				  RECENT_SECONDS * SECOND);
	model->selections[VIEW_TIMELINE] = (struct selection){ 0 };
}

const struct view view_timeline = { "Timeline", ask, update, draw, timeline_act };
