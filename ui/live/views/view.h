// A view fills the rows between the header and the footer.
#pragma once

#include "ui/live/model.h"
#include "ui/live/terminal/keys.h"

struct view {
	const char *name;
	// Add what must be counted to the user's settings.
	void (*ask)(const struct model *model, struct query *query);
	// The rest are called only while the tally answers that query.
	// Fit the selection to the tally and to @area, and set what is selected.
	void (*update)(struct model *model, struct area area);
	void (*draw)(const struct model *model, struct area area);
	// Returns whether the action means something here.
	bool (*act)(struct model *model, enum action action, int amount);
};

#define VIEW_DECLARATION(id, object, ...) extern const struct view object;
EACH_VIEW(VIEW_DECLARATION)
extern const struct view *const views[VIEW_COUNT];

struct query view_query(const struct model *model);

// Whether the tally is the one that the current view asks for.
bool view_is_ready(const struct model *model);

// Going to Source opens what is selected there.
void view_show(struct model *model, enum view_id view);

// Pass a move on to @selection. Returns whether the action was one.
bool view_move(struct selection *selection, enum action action, int amount);

// The same for scrolling text sideways.
bool view_scroll(struct model *model, enum action action, int amount);

// Have Top select the row that holds @line.
void view_top_select(struct model *model, const struct place *line);

// Show the last seconds in Timeline, or all of it.
void view_timeline_switch_window(struct model *model);

// Say why there are no rows.
void view_draw_empty(const struct model *model, struct area area);
