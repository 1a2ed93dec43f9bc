#include "ui/live/terminal/help.h"

#include "resolve/base/containers.h"

#define LABEL_WIDTH 16
#define COLUMN_WIDTH 79

static struct binding *list_lines(const struct help *help)
{
	struct binding *lines = NULL;
	for (const struct binding *binding = help->bindings; binding->keys[0]; binding++) {
		if (binding->label)
			arrput(lines, *binding);
	}
	for (const char *const *line = help->legend; *line; line++)
		arrput(lines, (struct binding){ .help = *line });
	return lines;
}

// The help scrolls as a whole, and takes two columns where they fit.
static int height_in(const struct help *help, struct area area)
{
	struct binding *lines = list_lines(help);
	int count = (int)arrlen(lines);
	arrfree(lines);
	return area.columns >= 2 * COLUMN_WIDTH && count >= area.rows ? (count + 1) / 2 : count;
}

void help_place(const struct help *help, struct selection *scroll, struct area area)
{
	int rows = area.rows - 1;
	int first = scroll->first_shown + scroll->rows + scroll->pages * rows;
	int last = height_in(help, area) - rows;
	*scroll = (struct selection){ .first_shown = MAX(MIN(first, last), 0) };
}

void help_draw(const struct help *help, const struct selection *scroll, struct area area)
{
	struct binding *lines = list_lines(help);
	int height = height_in(help, area);
	area_draw_heading(&area, scroll->first_shown + area.rows - 1 < height
					 ? " KEY             ACTION (Down or PgDn for more)"
					 : " KEY             ACTION");
	for (int i = 0; i < arrlen(lines); i++) {
		struct pen pen = pen_at(area, i % height - scroll->first_shown, STYLE_KEY);
		pen.column += 1 + i / height * COLUMN_WIDTH;
		if (lines[i].label)
			pen_column(&pen, LABEL_WIDTH, lines[i].label);
		pen_print(pen_in(&pen, STYLE_PLAIN), "%s", lines[i].help);
	}
	arrfree(lines);
}
