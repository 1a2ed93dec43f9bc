#include "ui/live/time_cursor.h"

struct viewport time_cursor_viewport(const struct time_cursor *cursor, int columns)
{
	struct viewport wanted = { cursor->wanted.start, cursor->wanted.step, columns };
	if (!wanted.step) // Then the start makes no difference, and must cause no new count.
		wanted.start = 0;
	// The screen has become narrower.
	else if (cursor->time != NEVER && wanted.start <= cursor->time - wanted.step * columns)
		wanted.start = cursor->time - wanted.step * (columns / 2);
	return wanted;
}

int time_cursor_column(const struct time_cursor *cursor, struct time_view view)
{
	return viewport_column(view.shown, MIN(cursor->time, view.kept.end - 1));
}

struct span time_cursor_cell(const struct time_cursor *cursor, struct time_view view)
{
	return span_overlap(viewport_cell(view.shown, time_cursor_column(cursor, view)), view.kept);
}

static int64_t middle_of(struct span span)
{
	return span.start + span_length(span) / 2;
}

void time_cursor_move(struct time_cursor *cursor, struct time_view view, int columns)
{
	struct viewport shown = view.shown;
	int column = time_cursor_column(cursor, view) + columns;
	cursor->time = MAX(middle_of(viewport_cell(shown, column)), view.kept.start);
	cursor->wanted.start = shown.start;
	// By a quarter at least, since each new viewport must be counted.
	int beyond =
		column < 0 ? MIN(columns, -shown.columns / 4) : MAX(columns, shown.columns / 4);
	if (column < 0 || column >= shown.columns)
		cursor->wanted.start += beyond * shown.step;
	if (viewport_cell(shown, column).end >= view.kept.end)
		cursor->time = cursor->wanted.start = NEVER;
}

void time_cursor_zoom(struct time_cursor *cursor, struct time_view view, int direction)
{
	struct viewport shown = view.shown;
	int64_t step = viewport_round_step(direction > 0 ? shown.step * 2 / 5 + 1 : shown.step * 2);
	bool holds_all = step * shown.columns >= span_length(view.kept);
	cursor->wanted.step = direction < 0 && holds_all ? 0 : step;
	if (cursor->time == NEVER) {
		cursor->wanted.start = NEVER;
		return;
	}
	struct span cell = time_cursor_cell(cursor, view);
	if (cursor->time < cell.start || cursor->time >= cell.end)
		cursor->time = middle_of(cell);
	cursor->wanted.start = cursor->time - step * (shown.columns / 2);
}

void time_cursor_zoom_to(struct time_cursor *cursor, struct time_view view, struct span span)
{
	span = span_overlap(span, view.kept);
	int64_t step = viewport_round_step(3 * span_length(span) / view.shown.columns);
	struct viewport wanted = { middle_of(span) - step * (view.shown.columns / 2), step,
				   view.shown.columns };
	if (!span_length(span) || viewport_equal(viewport_fit(wanted, view.kept), view.shown)) {
		cursor->wanted.step = 0;
		return;
	}
	cursor->wanted = wanted;
	cursor->time = middle_of(span);
}

void time_cursor_switch_window(struct time_cursor *cursor, int columns, int64_t length)
{
	if (cursor->wanted.step) {
		cursor->wanted.step = 0;
		return;
	}
	*cursor = TIME_CURSOR_START;
	cursor->wanted.step = roundup(length / MAX(columns, 1), MILLISECOND);
}
