#include "ui/live/views/layout.h"

#include "resolve/base/scoped.h"
#include "ui/live/narrowing.h"
#include "ui/live/terminal/footer.h"
#include "ui/live/terminal/screen.h"
#include "ui/live/views/header.h"
#include "ui/live/views/overlays.h"
#include "ui/live/views/view.h"
#include "ui/report/advice.h"
#include "ui/report/profile/summary.h"
#include "ui/report/time_text.h"

#define MAX_NOTE_ROWS 2
#define MIN_ROWS_FOR_NOTE 6

// What stands above the footer, from the bottom up.
enum note {
	NOTE_NOTICE,
	NOTE_WARNING,
	NOTE_CAVEAT,
	NOTE_QUOTA,
	NOTE_ADVICE,
	NOTE_TIMELINE,
	NOTE_COUNT
};

struct layout {
	struct area header, body, notes[NOTE_COUNT], footer;
};

static char *describe_caveat(const struct tally *tally)
{
	const struct recording_stats *stats = &tally->snapshot->stats;
	const char *approximate = summary_approximation(&tally->sums, stats, tally->query.cpu_only);
	if (stats->biased)
		return xasprintf("biased: %s", stats->biased);
	return approximate && !stats->warning ? xasprintf("approximate: %s", approximate) : NULL;
}

static char *describe_timeline(const struct profile_snapshot *snapshot)
{
	SCOPED(free_pointer) char *full = summary_describe_timeline(&snapshot->timeline);
	if (!snapshot->longest_dropped_stall)
		return TAKE(full);
	return xasprintf("%s%sof the stalls of up to %s, not all are kept", full ? full : "",
			 full ? "; " : "", time_text_length(snapshot->longest_dropped_stall).text);
}

// NULL if there is none. The caller frees it.
static char *describe_note(const struct model *model, enum note note)
{
	if (note == NOTE_NOTICE)
		return model->prompt && model->notice ? xstrdup(model->notice) : NULL;
	if (model->overlay || model->view == VIEW_OUTPUT)
		return NULL;
	const struct recording_stats *stats = &model_tally(model)->snapshot->stats;
	if (note == NOTE_WARNING)
		return stats->warning ? xstrdup(stats->warning) : NULL;
	if (note == NOTE_QUOTA)
		return summary_describe_quota(stats);
	if (note == NOTE_TIMELINE)
		return model->view == VIEW_TIMELINE
			       ? describe_timeline(model_tally(model)->snapshot)
			       : NULL;
	if (note == NOTE_CAVEAT)
		return describe_caveat(model_tally(model));
	return model->advice && model->view != VIEW_SOURCE ? xstrdup(model->advice) : NULL;
}

static struct layout divide_screen(const struct model *model)
{
	struct layout layout = { .body = { 0, 0, screen_rows(), screen_columns() } };
	struct area *body = &layout.body;
	layout.footer = area_take_bottom(body, body->rows > 3);
	layout.header = area_take_top(body, header_rows(model));
	for (enum note note = 0; note < NOTE_COUNT && body->rows >= MIN_ROWS_FOR_NOTE; note++) {
		SCOPED(free_pointer) char *text = describe_note(model, note);
		int rows = text ? pen_measure_wrapped(body->columns, text) : 0;
		layout.notes[note] = area_take_bottom(body, MIN(rows, MAX_NOTE_ROWS));
	}
	return layout;
}

static void draw_notes(const struct model *model, const struct layout *layout)
{
	const struct recording_stats *stats = &model_tally(model)->snapshot->stats;
	for (enum note note = 0; note < NOTE_COUNT; note++) {
		SCOPED(free_pointer) char *text = describe_note(model, note);
		bool mild = note == NOTE_CAVEAT && !stats->biased;
		if (text)
			pen_wrap(layout->notes[note], mild ? STYLE_FAINT : STYLE_WARNING, text);
	}
}

static void draw_hint(struct pen *pen, enum action action, const char *word)
{
	footer_draw_hint(pen, binding_of_action(action)->label, word);
}

static void draw_hints(const struct model *model, struct pen *pen)
{
	if (model->overlay == OVERLAY_FORMATS)
		draw_hint(pen, OPEN, "choose");
	if (model->overlay) {
		draw_hint(pen, BACK, "back");
		return;
	}
	if (model->input->went_back)
		draw_hint(pen, BACK, "back");
	for (const struct hint *hint = hints; hint->word; hint++) {
		bool is_idle = hint->action == SHOW_HOLDER && !model_holder(model);
		const char *word = is_idle ? narrowing_next_step(model) : hint->word;
		bool is_drawn = hint->action == BACK && model->input->went_back;
		if (hint->views & 1U << model->view && word && !is_drawn)
			draw_hint(pen, hint->action, word);
	}
}

static void draw_prompt(const struct model *model, struct pen *pen)
{
	static const char *const labels[] = {
		[PROMPT_SEARCH] = "Search", [PROMPT_FILTER] = "Filter", [PROMPT_FILE] = "Save as"
	};
	footer_draw_prompt(pen, labels[model->prompt], model_typed(model)->text,
			   model->prompt == PROMPT_SEARCH && model->search.failed);
}

static void draw_footer(const struct model *model, struct pen pen)
{
	if (model->prompt)
		draw_prompt(model, &pen);
	else if (model->notice)
		pen_print(&pen, "%s", model->notice);
	else if (model->search.failed)
		pen_print(&pen, "no match for '%s'", model->search_text.text);
	else if (model->save_job.background.running)
		pen_print(&pen, "writing the %s…", model->save_job.format ? "export" : "dump");
	else
		draw_hints(model, &pen);
}

void layout_update(struct model *model)
{
	const struct place *nameless =
		model->view == VIEW_SOURCE ? view_query(model).focus : model_tally(model)->nameless;
	free(model->advice);
	model->advice =
		advice_for_place(model->input->profile->namer, model_tally(model), nameless);
	struct area body = divide_screen(model).body;
	overlay_update(model, body);
	model->selected.stack = NULL;
	model->selected.stall = NULL;
	if (view_is_ready(model)) {
		model->selected = (struct selected){ 0 };
		views[model->view]->update(model, body);
		if (model->view != VIEW_TIMELINE)
			model->selected.stall = narrowing_find_stall(model);
	}
}

void layout_draw(const struct model *model)
{
	struct layout layout = divide_screen(model);
	screen_clear();
	header_draw(model, layout.header);
	draw_notes(model, &layout);
	if (model->overlay)
		overlay_draw(model, layout.body);
	else if (view_is_ready(model))
		views[model->view]->draw(model, layout.body);
	else
		pen_wrap(layout.body, STYLE_FAINT, "  Counting…");
	draw_footer(model, pen_at(layout.footer, 0, STYLE_WARNING));
	screen_show();
}
