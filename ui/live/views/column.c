#include "ui/live/views/column.h"

#include "resolve/base/scoped.h"
#include "ui/live/short_name.h"

void column_draw_share(const struct tally *tally, struct pen *pen, int64_t time)
{
	if (time)
		pen_print(pen, "%5.1f%% ", tally_percent(tally, time));
	else
		pen_cell(pen, SHARE_WIDTH, "");
}

void column_draw_bar(struct pen *pen, int width, int64_t time, int64_t blocked, int64_t full)
{
	int length = (int)((double)time / (double)full * (width - 1) + 0.5);
	int waiting = time ? (int)((double)blocked / (double)time * length + 0.5) : 0;
	for (int i = 0; i < width; i++) {
		bool running = i < length - waiting;
		pen_cell(pen_in(pen, running ? STYLE_RUNNING : STYLE_BLOCKED), 1,
			 i >= length		       ? ""
			 : running || pen_has_colors() ? "■"
						       : "·");
	}
	pen->style = STYLE_PLAIN;
}

void column_draw_name(const struct model *model, struct pen *pen, int width,
		      const struct place *place)
{
	width = MIN(width, pen_room(pen));
	SCOPED(free_pointer) char *name = name_shorten(place->name, width - 1);
	enum style style = pen->style;
	int end = pen->column + width;
	if (model->search_text.text[0] && strcasestr(place->name, model->search_text.text))
		pen->style = STYLE_MATCH;
	pen_cell(pen, MIN(pen_measure(name), width - 1), name);
	pen_cell(pen_in(pen, style), end - pen->column, "");
}

void column_draw_line(struct pen *pen, int width, const struct place *line)
{
	int end = MIN(pen->column + width, pen->end);
	if (line && line->file) {
		const char *name = lbasename(line->file);
		char number[16];
		int room = width - 1 - snprintf(number, sizeof(number), ":%u", line->line);
		pen_cell(pen, MIN(pen_measure(name), room), name);
		pen_cell(pen, room > 0 ? (int)strlen(number) : 0, number);
	}
	pen_cell(pen, end - pen->column, "");
}
