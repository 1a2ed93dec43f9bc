#include "ui/live/views/layout.h"

#include "resolve/base/scoped.h"
#include "ui/live/advice.h"
#include "ui/live/terminal/screen.h"
#include "ui/live/views/header.h"
#include "ui/live/views/overlays.h"
#include "ui/live/views/view.h"
#include "ui/report/profile/summary.h"

#define MAX_NOTE_ROWS 2
#define MIN_ROWS_FOR_NOTE 6

static void draw_note(struct area *area, enum style style, const char *text)
{
	if (!text || area->rows < MIN_ROWS_FOR_NOTE)
		return;
	int rows = pen_wrap((struct area){ .columns = area->columns }, style, text);
	pen_wrap(area_take_bottom(area, MIN(rows, MAX_NOTE_ROWS)), style, text);
}

static void draw_caveat(const struct model *model, struct area *area)
{
	const struct tally *tally = model_tally(model);
	struct profile sums = tally_sums(tally);
	const char *approximate = summary_approximation(&sums, tally->query.cpu_only);
	const struct recording_stats *stats = &sums.stats;
	SCOPED(free_pointer)
	char *text = stats->warning  ? xstrdup(stats->warning)
		     : stats->biased ? xasprintf("biased: %s", stats->biased)
		     : approximate   ? xasprintf("approximate: %s", approximate)
				     : NULL;
	draw_note(area, stats->warning || stats->biased ? STYLE_WARNING : STYLE_FAINT, text);
}

static void draw_notes(struct model *model, struct area *area)
{
	if (model->prompt)
		draw_note(area, STYLE_WARNING, model->notice);
	if (model->overlay || model->view == VIEW_OUTPUT)
		return;
	draw_caveat(model, area);
	const struct term *nameless = model_tally(model)->nameless;
	SCOPED(free_pointer)
	char *advice = nameless && model->view != VIEW_SOURCE
			       ? advice_for_module(model->session->resolver.namer, nameless)
			       : NULL;
	draw_note(area, STYLE_WARNING, advice);
}

static void draw_hint(struct pen *pen, enum action action, const char *word)
{
	const char *label = binding_of_action(action)->label;
	int length = (int)strcspn(label, " ");
	if (length + 1 + (int)strlen(word) > pen_room(pen)) {
		pen->column = pen->end;
		return;
	}
	pen_print(pen_in(pen, STYLE_KEY), "%.*s ", length, label);
	pen_print(pen_in(pen, STYLE_PLAIN), "%s", word);
	pen_cell(pen, 2, "");
}

static void draw_hints(const struct model *model, struct pen *pen)
{
	if (model->overlay == OVERLAY_FORMATS)
		draw_hint(pen, OPEN, "choose");
	if (model->overlay) {
		draw_hint(pen, BACK, "back");
		return;
	}
	for (const struct hint *hint = hints; hint->word; hint++) {
		if (hint->views & 1U << model->view &&
		    (hint->action != SHOW_HOLDER || model_holder(model)))
			draw_hint(pen, hint->action, hint->word);
	}
}

static void draw_prompt(struct model *model, struct pen *pen)
{
	static const char *const labels[] = {
		[PROMPT_SEARCH] = "Search", [PROMPT_FILTER] = "Filter", [PROMPT_FILE] = "Save as"
	};
	const char *text = model_typed(model)->text;
	pen_print(pen_in(pen, STYLE_KEY), "%s: ", labels[model->prompt]);
	pen_tail(pen_in(pen, STYLE_PLAIN), MIN(pen_measure(text), pen_room(pen) - 1), text);
	pen_cell(pen_in(pen, STYLE_INVERSE), 1, "");
	if (model->prompt == PROMPT_SEARCH && model->search.failed)
		pen_print(pen_in(pen, STYLE_WARNING), "  no match");
	pen_cell(pen_in(pen, STYLE_PLAIN), 2, "");
	draw_hint(pen, OPEN, "done");
	draw_hint(pen, BACK, "cancel");
}

static void draw_footer(struct model *model, struct pen pen)
{
	if (model->prompt)
		draw_prompt(model, &pen);
	else if (model->notice)
		pen_print(&pen, "%s", model->notice);
	else if (model->search.failed)
		pen_print(&pen, "no match for '%s'", model->sought.text);
	else if (model->saving.job.running)
		pen_print(&pen, "writing the %s…", model->saving.format ? "export" : "dump");
	else
		draw_hints(model, &pen);
}

void layout_draw(struct model *model)
{
	screen_clear();
	struct area area = { 0, 0, screen_rows(), screen_columns() };
	struct area footer = area_take_bottom(&area, area.rows > 3);
	header_draw(model, &area);
	draw_notes(model, &area);
	if (model->overlay) {
		overlay_draw(model, area);
	} else if (view_is_ready(model)) {
		model->subject = (struct subject){ 0 };
		views[model->view]->draw(model, area);
	} else {
		pen_wrap(area, STYLE_FAINT, "  Counting…");
	}
	draw_footer(model, pen_at(footer, 0, STYLE_WARNING));
	screen_show();
}
