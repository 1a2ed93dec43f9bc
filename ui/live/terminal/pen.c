#include "ui/live/terminal/pen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <stdarg.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/text.h"

#define USUAL (-1)

struct look {
	attr_t attributes;
	short foreground, background;
};

// Text on the terminal's own background is in middle tones, which show on both black and white.
static const struct {
	struct look rich, basic; // With 256 colours, and with 8.
	attr_t colorless;
} looks[] = {
#define EVERYWHERE(attributes)                                                                     \
	{                                                                                          \
		{ attributes, USUAL, USUAL }, { attributes, USUAL, USUAL }, attributes             \
	}
	[STYLE_PLAIN] = EVERYWHERE(A_NORMAL),
	[STYLE_STRONG] = EVERYWHERE(A_BOLD),
	[STYLE_HEADING] = EVERYWHERE(A_BOLD | A_UNDERLINE),
	[STYLE_INVERSE] = EVERYWHERE(A_BOLD | A_REVERSE),
	[STYLE_FAINT] = { { 0, 244, USUAL }, { A_DIM, USUAL, USUAL }, A_DIM },
	[STYLE_KEY] = { { A_BOLD, 30, USUAL }, { A_BOLD, USUAL, USUAL }, A_BOLD },
	[STYLE_RUNNING] = { { 0, 166, USUAL }, { 0, COLOR_RED, USUAL }, A_BOLD },
	[STYLE_BLOCKED] = { { 0, 32, USUAL }, { 0, COLOR_CYAN, USUAL }, A_NORMAL },
	[STYLE_LOCKED] = { { A_BOLD, 162, USUAL }, { A_BOLD, COLOR_RED, USUAL }, A_BOLD },
	[STYLE_WARNING] = { { A_BOLD, 136, USUAL }, { A_BOLD, COLOR_MAGENTA, USUAL }, A_BOLD },
	[STYLE_ALARM] = { { A_BOLD, 231, 160 }, { A_BOLD, COLOR_WHITE, COLOR_RED }, A_REVERSE },
	[STYLE_MATCH] = { { 0, 16, 219 }, { 0, COLOR_BLACK, COLOR_MAGENTA }, A_BOLD | A_UNDERLINE },
	[STYLE_BOX_SELECTED] = { { A_BOLD, 231, 91 },
				 { A_BOLD, COLOR_WHITE, COLOR_BLUE },
				 A_REVERSE },
	[STYLE_BOX_RUNNING] = { { 0, 16, 215 }, { 0, COLOR_BLACK, COLOR_YELLOW }, A_BOLD },
	[STYLE_BOX_MIXED] = { { 0, 16, 150 }, { 0, COLOR_BLACK, COLOR_GREEN }, A_NORMAL },
	[STYLE_BOX_BLOCKED] = { { 0, 16, 117 }, { 0, COLOR_BLACK, COLOR_CYAN }, A_NORMAL },
	[STYLE_BOX_RUNNING_ODD] = { { 0, 16, 222 }, { 0, COLOR_BLACK, COLOR_YELLOW }, A_BOLD },
	[STYLE_BOX_MIXED_ODD] = { { 0, 16, 151 }, { 0, COLOR_BLACK, COLOR_GREEN }, A_NORMAL },
	[STYLE_BOX_BLOCKED_ODD] = { { 0, 16, 153 }, { 0, COLOR_BLACK, COLOR_CYAN }, A_NORMAL },
};

// For a locale that lacks them.
static const wchar_t signs[] = L"…─│▸▾↻→·■▏×▁▂▃▄▅▆▇█├└▴";
static const char ascii_signs[] = "~-|+-@>.#|x__--==##|`^";

static struct look look_of(size_t style)
{
	if (!pen_has_colors())
		return (struct look){ looks[style].colorless, USUAL, USUAL };
	// With more than 256, a number is a mix of red, green and blue.
	return COLORS == 256 ? looks[style].rich : looks[style].basic;
}

void pen_choose_colors(void)
{
	const char *no_color = getenv("NO_COLOR");
	if ((no_color && no_color[0]) || !has_colors() || start_color() != OK)
		return;
	use_default_colors();
	for (size_t style = 1; style < ARRAY_SIZE(looks); style++)
		init_pair((short)style, look_of(style).foreground, look_of(style).background);
}

bool pen_has_colors(void)
{
	return COLOR_PAIRS > (int)ARRAY_SIZE(looks);
}

static void use_style(const struct pen *pen)
{
	if (pen->selected)
		attr_set(A_REVERSE, 0, NULL);
	else
		attr_set(look_of(pen->style).attributes, pen_has_colors() ? (short)pen->style : 0,
			 NULL);
}

struct pen pen_at(struct area area, int row, enum style style)
{
	int room = row >= 0 && row < area.rows ? area.columns : 0;
	return (struct pen){ area.top + row, area.left, area.left + room, style, false };
}

struct area area_take_top(struct area *area, int rows)
{
	struct area taken = *area;
	taken.rows = MIN(rows, area->rows);
	area->top += taken.rows;
	area->rows -= taken.rows;
	return taken;
}

struct area area_take_bottom(struct area *area, int rows)
{
	struct area taken = *area;
	*area = area_take_top(&taken, MAX(area->rows - rows, 0));
	return taken;
}

// What the locale cannot show, or would join to its neighbour, becomes a question mark.
static wchar_t next_shown(const char **text)
{
	wchar_t character = (wchar_t)text_next(text);
	if (wcwidth(character) > 0)
		return character;
	const wchar_t *sign = wcschr(signs, character);
	return sign ? (wchar_t)ascii_signs[sign - signs] : L'?';
}

static void put_character(struct pen *pen, wchar_t character)
{
	int width = wcwidth(character);
	if (pen->column + width <= pen->end)
		mvaddnwstr(pen->row, pen->column, &character, 1);
	pen->column += width;
}

static void put_sign(struct pen *pen, const char *sign)
{
	put_character(pen, next_shown(&sign));
}

int pen_measure(const char *text)
{
	SCOPED(free_pointer) char *escaped = text_escape(text);
	int width = 0;
	for (const char *rest = escaped; *rest;)
		width += wcwidth(next_shown(&rest));
	return width;
}

// Past as much of @escaped as fits in @width.
static const char *skip_columns(const char *escaped, int width)
{
	for (const char *next = escaped; *next && (width -= wcwidth(next_shown(&next))) >= 0;)
		escaped = next;
	return escaped;
}

void pen_cell(struct pen *pen, int width, const char *text)
{
	width = MIN(width, pen_room(pen));
	if (width <= 0)
		return;
	SCOPED(free_pointer) char *escaped = text_escape(text);
	use_style(pen);
	int end = pen->column + width;
	bool cut = *skip_columns(escaped, width);
	const char *stop = skip_columns(escaped, width - cut);
	for (const char *rest = escaped; rest < stop;)
		put_character(pen, next_shown(&rest));
	if (cut)
		put_sign(pen, "…");
	while (pen->column < end)
		put_character(pen, L' ');
}

void area_draw_heading(struct area *area, const char *text)
{
	struct pen pen = pen_at(area_take_top(area, 1), 0, STYLE_HEADING);
	pen_cell(&pen, pen_room(&pen), text);
}

void pen_column(struct pen *pen, int width, const char *text)
{
	if (width <= 0)
		return;
	pen_cell(pen, width - 1, text);
	pen_cell(pen, 1, "");
}

void pen_tail(struct pen *pen, int width, const char *text)
{
	SCOPED(free_pointer) char *escaped = text_escape(text);
	int excess = pen_measure(escaped) - MIN(width, pen_room(pen));
	bool cut = excess > 0 && width > 0;
	pen_cell(pen, cut, "…");
	pen_cell(pen, width - cut, cut ? skip_columns(escaped, excess + 1) : escaped);
}

void pen_print(struct pen *pen, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_pointer) char *text = xvasprintf(format, arguments);
	va_end(arguments);
	pen_cell(pen, pen_measure(text), text);
}

void pen_fill(struct pen *pen)
{
	pen_cell(pen, pen_room(pen), "");
}

void pen_rule(struct pen *pen)
{
	use_style(pen);
	while (pen_room(pen))
		put_sign(pen, "─");
}

int pen_wrap(struct area area, enum style style, const char *text)
{
	SCOPED(free_pointer) char *escaped = text_escape(text);
	int row = 0;
	for (const char *rest = escaped; *rest; row++) {
		size_t length = (size_t)(skip_columns(rest, MAX(area.columns, 2)) - rest);
		const char *space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
		length = space && space > rest ? (size_t)(space - rest) : length;
		struct pen pen = pen_at(area, row, style);
		pen_print(&pen, "%.*s", (int)length, rest);
		rest += length + (rest[length] == ' ');
	}
	return row;
}
