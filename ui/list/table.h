// Draws the heading and the rows of the list.
#pragma once

#include "ui/list/model.h"

// Apply pending moves and searches, for a table that fills @area.
void table_place(struct list_model *model, struct area area);
void table_draw(const struct list_model *model, struct area area);

// The processes whose rows fit in @area, as a vector that the caller frees.
const struct listed_process **table_on_view(const struct list_model *model, struct area area);
