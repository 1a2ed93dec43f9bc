#include "ui/live/views/timeline_actions.h"

#include "ui/live/narrowing.h"

static struct time_view time_view_of(const struct model *model)
{
	const struct tally *tally = model_tally(model);
	return (struct time_view){ tally->lanes.viewport, tally->snapshot->timeline.span };
}

static struct span shown_span(const struct model *model)
{
	struct time_view view = time_view_of(model);
	return span_overlap(viewport_span(view.shown), view.kept);
}

int timeline_cursor_column(const struct model *model)
{
	return time_cursor_column(&model->timeline.cursor, time_view_of(model));
}

struct span timeline_cursor_cell(const struct model *model)
{
	return time_cursor_cell(&model->timeline.cursor, time_view_of(model));
}

static void open_selection(struct model *model)
{
	const struct timeline_state *state = &model->timeline;
	struct span cell = timeline_cursor_cell(model);
	bool is_in_span = span_length(span_overlap(cell, model->settings.span));
	if (state->is_on_stall ||
	    (model->selected.stall && state->scope.kind != SCOPE_ALL && !is_in_span))
		narrow_to_stall(model, model->selected.stall);
	else if (is_in_span)
		narrow_to(model, state->scope, model->settings.span);
	else if (model->selected.stack || state->scope.kind == SCOPE_ALL)
		narrow_to(model, state->scope, cell);
	else // The lane has no time under the cursor.
		narrow_to(model, state->scope, shown_span(model));
}

// Without another end yet, the span reaches to the edge of the view.
static void mark(struct model *model, int side)
{
	struct span shown = shown_span(model);
	struct span cell = timeline_cursor_cell(model);
	struct span old = span_length(model->settings.span) ? model->settings.span : shown;
	if (model->chosen_stall) {
		narrowing_undo(model);
		old = shown;
	}
	model->settings.span =
		side < 0
			? (struct span){ cell.start, old.end > cell.start ? old.end : shown.end }
			: (struct span){ old.start < cell.end ? old.start : shown.start, cell.end };
}

// Select the next stall of the list, or the one before.
static void seek_stall(struct model *model, int direction)
{
	const struct stall **stalls = model_tally(model)->lanes.stalls;
	int count = (int)arrlen(stalls);
	int index = direction > 0 ? 0 : count - 1;
	for (int i = 0; model->timeline.is_on_stall && i < count; i++)
		index = stalls[i] == model->selected.stall ? (i + count + direction) % count
							   : index;
	if (count)
		model->selections[VIEW_TIMELINE].item = stall_key(stalls[index]);
	model->timeline.seeks_stall = count;
}

// Empty if there is neither a stall nor a span.
static struct span selected_span(const struct model *model)
{
	bool prefers_stall = model->timeline.is_on_stall || !span_length(model->settings.span);
	return model->selected.stall && prefers_stall ? model->selected.stall->span
						      : model->settings.span;
}

static bool act_on_time(struct model *model, enum action action, int amount)
{
	struct time_cursor *cursor = &model->timeline.cursor;
	struct time_view view = time_view_of(model);
	if (action == MOVE_SIDEWAYS)
		time_cursor_move(cursor, view, amount);
	else if (action == MOVE_IN_TIME)
		time_cursor_move(cursor, view, amount * (view.shown.columns / 4));
	else if (action == ZOOM)
		time_cursor_zoom(cursor, view, amount);
	else if (action == ZOOM_TO)
		time_cursor_zoom_to(cursor, view, selected_span(model));
	else if (action == MARK)
		mark(model, amount);
	else
		return false;
	return true;
}

bool timeline_act(struct model *model, enum action action, int amount)
{
	struct selection *selection = &model->selections[VIEW_TIMELINE];
	// From now on, a new longest stall must not take the selection or the cursor.
	selection->item = selection->placed;
	if (action == OPEN) {
		open_selection(model);
	} else if (action == GROUP) {
		model->timeline.pools_chosen = true;
		model->timeline.shows_members ^= true;
	} else if (action == SEEK && !model->search_text.text[0]) {
		seek_stall(model, amount);
	} else {
		return act_on_time(model, action, amount) || view_move(selection, action, amount);
	}
	return true;
}
