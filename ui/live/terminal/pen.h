// Draws text on the screen. Any text is safe, and so is drawing outside the screen.
#pragma once

#include <stdbool.h>

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_HEADING,
	STYLE_INVERSE,
	STYLE_KEY,
	STYLE_RUNNING,
	STYLE_BLOCKED,
	STYLE_LOCKED,
	STYLE_WARNING,
	STYLE_ALARM,
	STYLE_MATCH,
	STYLE_BOX_RUNNING,
	STYLE_BOX_MIXED,
	STYLE_BOX_BLOCKED,
	STYLE_BOX_RUNNING_ODD, // Every other row of boxes has another shade.
	STYLE_BOX_MIXED_ODD,
	STYLE_BOX_BLOCKED_ODD,
	STYLE_BOX_SELECTED,
};

struct area {
	int top, left, rows, columns;
};

// A place to write to, which moves right as it is written to.
struct pen {
	int row, column;
	int end; // The first column that it may not touch.
	enum style style;
	bool selected; // Then all is in reverse, whatever the style.
};

// Once, after curses has started.
void pen_choose_colors(void);
bool pen_has_colors(void);

// At the start of a row of @area. Outside of it, the pen has no room.
struct pen pen_at(struct area area, int row, enum style style);

// Split rows off an area, as far as it has them.
struct area area_take_top(struct area *area, int rows);
struct area area_take_bottom(struct area *area, int rows);

// Take the top row for a heading.
void area_draw_heading(struct area *area, const char *text);

static inline int pen_room(const struct pen *pen)
{
	return pen->end > pen->column ? pen->end - pen->column : 0;
}

static inline struct pen *pen_in(struct pen *pen, enum style style)
{
	pen->style = style;
	return pen;
}

int pen_measure(const char *text);

// Exactly @width columns: padded, or cut with an ellipsis.
void pen_cell(struct pen *pen, int width, const char *text);

// The same, followed by a space. Nothing at all if @width is 0.
void pen_column(struct pen *pen, int width, const char *text);

// As pen_cell(), but the start is cut, as suits a path.
void pen_tail(struct pen *pen, int width, const char *text);

void pen_print(struct pen *pen, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Up to the pen's end, with spaces or with a line.
void pen_fill(struct pen *pen);
void pen_rule(struct pen *pen);

// Wrap @text into @area, at spaces where it can. Returns how many rows all of it takes.
int pen_wrap(struct area area, enum style style, const char *text);

static inline int pen_measure_wrapped(int columns, const char *text)
{
	return pen_wrap((struct area){ .columns = columns }, STYLE_PLAIN, text);
}
