// The selected stack, below a view's list or beside it.
#pragma once

#include "ui/live/model.h"

// Split the pane off @area. It is empty on a small screen.
struct area stack_pane_take(struct area *area);

// Whether stack_pane_take() would put it at the side.
bool stack_pane_fits_beside(struct area area);

void stack_pane_draw(const struct model *model, struct area area, const char *title);
