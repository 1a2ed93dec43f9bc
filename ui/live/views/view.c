#include "ui/live/views/view.h"

#define SIDEWAYS_STEP 16
#define MAX_SIDEWAYS 4096

#define VIEW_ADDRESS(id, object, ...) &(object),
const struct view *const views[VIEW_COUNT] = { EACH_VIEW(VIEW_ADDRESS) };

struct query view_query(const struct model *model)
{
	struct query query = model->settings;
	views[model->view]->ask(model, &query);
	return query;
}

bool view_is_ready(const struct model *model)
{
	struct query query = view_query(model);
	return query_equal(&query, &model_tally(model)->query);
}

void view_show(struct model *model, enum view_id view)
{
	const struct selected *selected = &model->selected;
	if (view == VIEW_SOURCE && model->view != VIEW_SOURCE) {
		model->before_source = model->view;
		source_cache_clear(&model->source_cache);
		const struct place *place = selected->place;
		if (place && place->kind == BY_MODULE)
			place = selected->line;
		if (place) {
			vec_clear(model->sources);
			arrput(model->sources,
			       ((struct opened_function){ .place = place->as[BY_FUNCTION],
							  .line = selected->line }));
		}
	}
	model->view = view;
	model->sideways = 0;
}

bool view_move(struct selection *selection, enum action action, int amount)
{
	if (action == MOVE_ROWS)
		selection->rows = amount;
	if (action == MOVE_PAGES)
		selection->pages = amount;
	return action == MOVE_ROWS || action == MOVE_PAGES;
}

bool view_scroll(struct model *model, enum action action, int amount)
{
	if (action == MOVE_SIDEWAYS)
		model->sideways =
			MIN(MAX(model->sideways + amount * SIDEWAYS_STEP, 0), MAX_SIDEWAYS);
	return action == MOVE_SIDEWAYS;
}

static const char *describe_empty_span(const struct model *model)
{
	if (!span_length(tally_span(model_tally(model))))
		return "That span is no longer in the timeline. Press Esc to widen the view.";
	return model->settings.cpu_only ? "No CPU time in this span. Press w for wall-clock time."
					: "No time in this span. Press Esc to widen the view.";
}

void view_draw_empty(const struct model *model, struct area area)
{
	const struct query *query = &model->settings;
	const struct profile_snapshot *snapshot = model_tally(model)->snapshot;
	struct pen pen = pen_at(area, 0, STYLE_FAINT);
	pen_print(&pen, "  %s",
		  query->filter.text[0] ? "Nothing matches the filter. Press Esc to clear it."
		  : model->view != VIEW_TIMELINE && span_length(query->span)
			  ? describe_empty_span(model)
		  : query->cpu_only && model->view != VIEW_TIMELINE
			  ? "No CPU time yet. Press w for wall-clock time."
		  : query->scope.kind != SCOPE_ALL
			  ? "No time here. Press t for the other span, or Esc for all threads."
		  : snapshot->stats.finished ? "There are no samples."
					     : "No samples yet.");
}
