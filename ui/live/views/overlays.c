#include "ui/live/views/overlays.h"

#include "resolve/base/scoped.h"
#include "ui/live/terminal/help.h"

static const char *const legend[] = {
	"",
	"SELF is time in the function itself; TOTAL adds what it calls.",
	"Wall-clock time counts every thread, running or blocked.",
	"A name in [brackets] stands for time that has no stack.",
	"In Tree, ↻ marks recursion that was folded.",
	NULL,
};

static const struct help help = { bindings, legend };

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
	area_draw_heading(&area, " THE WHOLE NAME");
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
	if (model->overlay == OVERLAY_HELP)
		help_place(&help, &model->help, area);
	struct list formats = list_formats();
	struct search search = no_search;
	list_place(&formats, &model->formats, &search, area.rows - 1);
}

void overlay_draw(const struct model *model, struct area area)
{
	struct list formats = list_formats();
	switch (model->overlay) {
	case OVERLAY_HELP:
		help_draw(&help, &model->help, area);
		break;
	case OVERLAY_NAME:
		draw_name(&model->named, area);
		break;
	case OVERLAY_FORMATS:
		area_draw_heading(&area, "  EXPORT WHAT IS ON VIEW AS");
		list_draw(&formats, &model->formats, &no_search, area);
		break;
	case OVERLAY_NONE:
		break;
	}
}
