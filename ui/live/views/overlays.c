#include "ui/live/views/overlays.h"

#include "resolve/base/scoped.h"
#include "ui/live/terminal/keys.h"

#define LABEL_WIDTH 16
#define HELP_COLUMN_WIDTH 79

static const char *const legend[] = {
	"",
	"SELF is time in the function itself; TOTAL adds what it calls.",
	"Wall-clock time counts every thread, running or blocked.",
	"A name in [brackets] stands for time that has no stack.",
	"In Tree, ↻ marks recursion that was folded.",
};

static void draw_heading(struct area *area, const char *text)
{
	struct pen pen = pen_at(area_take_top(area, 1), 0, STYLE_HEADING);
	pen_cell(&pen, pen_room(&pen), text);
}

static struct binding *list_help(void)
{
	struct binding *lines = NULL;
	for (const struct binding *binding = bindings; binding->keys[0]; binding++) {
		if (binding->label)
			arrput(lines, *binding);
	}
	for (size_t i = 0; i < ARRAY_SIZE(legend); i++)
		arrput(lines, (struct binding){ .help = legend[i] });
	return lines;
}

// The help scrolls as a whole, and takes two columns where they fit.
static int help_height(struct area area)
{
	struct binding *lines = list_help();
	int count = (int)arrlen(lines);
	arrfree(lines);
	return area.columns >= 2 * HELP_COLUMN_WIDTH && count >= area.rows ? (count + 1) / 2
									   : count;
}

static void draw_help(const struct selection *scroll, struct area area)
{
	struct binding *lines = list_help();
	int height = help_height(area);
	draw_heading(&area, scroll->first_shown + area.rows - 1 < height
				    ? " KEY             ACTION (Down or PgDn for more)"
				    : " KEY             ACTION");
	for (int i = 0; i < arrlen(lines); i++) {
		struct pen pen = pen_at(area, i % height - scroll->first_shown, STYLE_KEY);
		pen.column += 1 + i / height * HELP_COLUMN_WIDTH;
		if (lines[i].label)
			pen_column(&pen, LABEL_WIDTH, lines[i].label);
		pen_print(pen_in(&pen, STYLE_PLAIN), "%s", lines[i].help);
	}
	arrfree(lines);
}

static void draw_field(struct area *area, const char *label, const char *text)
{
	struct pen pen = pen_at(*area, 0, STYLE_FAINT);
	pen_print(&pen, " %s", label);
	struct area rest = { area->top, area->left + 8, area->rows, MAX(area->columns - 8, 0) };
	area_take_top(area, pen_wrap(rest, STYLE_PLAIN, text));
}

static void draw_name(const struct selected *selected, struct area area)
{
	const struct place *place = selected->place;
	const struct place *line = place->file ? place : selected->line;
	draw_heading(&area, " THE WHOLE NAME");
	draw_field(&area, "name", place->name);
	if (place->module[0])
		draw_field(&area, "module",
			   place->site->image ? place->site->image->path : place->module);
	if (line && line->file) {
		SCOPED(free_pointer) char *where = xasprintf("%s:%u", line->file, line->line);
		draw_field(&area, "line", where);
	}
}

static void draw_format(void *context, int index, struct pen *pen)
{
	const struct profile_format *format = &profile_formats[index];
	(void)context;
	pen_print(pen, " %-12s%-18s%s", format->name, format->extension, format->description);
}

static const struct search no_search = { .text = "" };

static struct list list_formats(void)
{
	struct list list = { .draw = draw_format };
	while (profile_formats[list.count].name)
		list.count++;
	return list;
}

void overlay_update(struct model *model, struct area area)
{
	struct selection *help = &model->help;
	int rows = area.rows - 1;
	int first = help->first_shown + help->rows + help->pages * rows;
	if (model->overlay == OVERLAY_HELP)
		*help = (struct selection){ .first_shown =
						    MAX(MIN(first, help_height(area) - rows), 0) };
	struct list formats = list_formats();
	struct search search = no_search;
	list_place(&formats, &model->formats, &search, rows);
}

void overlay_draw(const struct model *model, struct area area)
{
	struct list formats = list_formats();
	switch (model->overlay) {
	case OVERLAY_HELP:
		draw_help(&model->help, area);
		break;
	case OVERLAY_NAME:
		draw_name(&model->named, area);
		break;
	case OVERLAY_FORMATS:
		draw_heading(&area, "  EXPORT WHAT IS ON VIEW AS");
		list_draw(&formats, &model->formats, &no_search, area);
		break;
	case OVERLAY_NONE:
		break;
	}
}
