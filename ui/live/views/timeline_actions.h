// What the keys do in the Timeline view. Call these only while the tally has its lanes.
#pragma once

#include "ui/live/views/view.h"

int timeline_cursor_column(const struct model *model);
struct span timeline_cursor_cell(const struct model *model);

// As a view's @act.
bool timeline_act(struct model *model, enum action action, int amount);
