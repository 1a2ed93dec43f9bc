#include "ui/live/views/lane.h"

#include "resolve/base/scoped.h"
#include "ui/report/time_text.h"

#define NOTABLE_PART (CELL_FULL / 100) // Less than this is drawn as idle.
#define MIN_TICK_COLUMNS 11

static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇" };

static const struct {
	const char *sign, *slight_sign; // The second is for less than half of a column.
	enum style style;
	const char *word, *text;
} activities[ACTIVITY_COUNT] = {
	[ACTIVITY_RUNNING] = { "▂▅▇", NULL, STYLE_RUNNING, "running", "running" },
	[ACTIVITY_QUEUED] = { "Q", "q", STYLE_WARNING, "queued for a CPU", "waiting for a CPU" },
	[ACTIVITY_LOCK] = { "L", "l", STYLE_LOCKED, "lock", "waiting for a lock" },
	[ACTIVITY_DISK] = { "D", "d", STYLE_BLOCKED, "disk", "waiting for the disk" },
	[ACTIVITY_IDLE] = { "·", "·", STYLE_FAINT, "idle", "idle" },
};

const char *lane_activity_text(enum activity activity)
{
	return activities[activity].text;
}

enum activity lane_shown_activity(const struct cell *cell)
{
	const uint8_t *parts = cell->parts;
	enum activity blocked =
		parts[ACTIVITY_DISK] > parts[ACTIVITY_LOCK] ? ACTIVITY_DISK : ACTIVITY_LOCK;
	// A wait that takes a quarter of the time matters more than the work beside it.
	if (parts[blocked] >= CELL_FULL / 4)
		return blocked;
	if (parts[ACTIVITY_QUEUED] >= CELL_FULL / 4)
		return ACTIVITY_QUEUED;
	enum activity shown = parts[ACTIVITY_RUNNING] ? ACTIVITY_RUNNING : ACTIVITY_QUEUED;
	shown = parts[blocked] > parts[shown] ? blocked : shown;
	// With a filter, a cell may hold nothing else.
	return parts[shown] >= NOTABLE_PART || (parts[shown] && !parts[ACTIVITY_IDLE])
		       ? shown
		       : ACTIVITY_IDLE;
}

static const char *bar_for(int64_t part, int64_t full)
{
	return bars[(part - 1) * (int64_t)ARRAY_SIZE(bars) / full];
}

static bool reaches(struct span span, struct viewport viewport, int column)
{
	return span_length(span_overlap(span, viewport_cell(viewport, column)));
}

static void draw_sign(struct pen *pen, struct viewport viewport, struct lane_marks marks,
		      int column, enum style style, const char *sign)
{
	pen->selected = column == marks.cursor;
	pen_cell(pen_in(pen, reaches(marks.span, viewport, column) ? STYLE_MATCH : style), 1, sign);
}

void lane_draw(const struct lanes *lanes, const struct lane *lane, struct lane_marks marks,
	       struct pen pen)
{
	for (int column = 0; column < lanes->viewport.columns; column++) {
		enum activity shown = lane_shown_activity(&lane->cells[column]);
		int part = lane->cells[column].parts[shown];
		const char *sign = !part		       ? ""
				   : shown == ACTIVITY_RUNNING ? bar_for(part, CELL_FULL)
				   : part >= CELL_FULL / 2     ? activities[shown].sign
							       : activities[shown].slight_sign;
		draw_sign(&pen, lanes->viewport, marks, column, activities[shown].style, sign);
	}
}

void lane_draw_stalls(const struct lanes *lanes, struct lane_marks marks, struct pen pen)
{
	struct viewport viewport = lanes->viewport;
	SCOPED(free_pointer) int64_t *longest = XCNEWVEC(int64_t, (size_t)viewport.columns);
	vec_each(entry, lanes->stalls) {
		struct span span = (*entry)->span;
		for (int column = viewport_column(viewport, span.start);
		     column <= viewport_column(viewport, span.end - 1); column++)
			longest[column] = MAX(longest[column], span_length(span));
	}
	for (int column = 0; column < viewport.columns; column++)
		draw_sign(&pen, viewport, marks, column, STYLE_LOCKED,
			  longest[column]
				  ? bar_for(longest[column], span_length(lanes->stalls[0]->span))
				  : "");
}

// The shortest round time of at least that @length.
static int64_t round_interval(int64_t length)
{
	static const int64_t milliseconds[] = { 20,	50,	100,	200,	500,	1000,
						2000,	5000,	10000,	15000,	30000,	60000,
						120000, 300000, 600000, 900000, 1800000 };
	for (size_t i = 0; i < ARRAY_SIZE(milliseconds); i++) {
		if (milliseconds[i] * MILLISECOND >= length)
			return milliseconds[i] * MILLISECOND;
	}
	return roundup(length, 3600 * SECOND);
}

void lane_draw_axis(struct viewport viewport, struct pen pen)
{
	struct span span = viewport_span(viewport);
	int64_t interval = round_interval(MIN_TICK_COLUMNS * viewport.step);
	int left = pen.column;
	for (int64_t time = roundup(span.start, interval); time < span.end; time += interval) {
		struct time_text label = time_text_offset(time, interval);
		int gap = left + viewport_column(viewport, time) - pen.column;
		if (gap < 0 || gap + 1 + (int)strlen(label.text) > pen_room(&pen))
			continue;
		pen_cell(&pen, gap, "");
		pen_print(&pen, "│%s", label.text);
	}
	pen_fill(&pen);
}

void lane_draw_marks(struct viewport viewport, struct lane_marks marks, struct pen pen)
{
	for (int column = 0; column < viewport.columns; column++) {
		const char *sign = column == marks.cursor			? "^"
				   : !reaches(marks.span, viewport, column)	? ""
				   : !reaches(marks.span, viewport, column - 1) ? "["
				   : !reaches(marks.span, viewport, column + 1) ? "]"
										: "─";
		pen_cell(&pen, 1, sign);
	}
}

void lane_draw_legend(struct viewport viewport, struct pen pen)
{
	for (size_t i = 0; i < ACTIVITY_COUNT; i++) {
		pen_print(pen_in(&pen, activities[i].style), " %s", activities[i].sign);
		pen_print(pen_in(&pen, STYLE_FAINT), " %s ", activities[i].word);
	}
	pen_print(&pen, "  %s a column", time_text_length(viewport.step).text);
}
