// The list's whole screen: the machine's load, the table, the selected process and the footer.
#pragma once

#include "ui/list/model.h"

// Apply pending moves.
void list_layout_update(struct list_model *model);
void list_layout_draw(const struct list_model *model);

// The processes whose rows are on the screen, as a vector that the caller frees.
const struct listed_process **list_layout_on_view(const struct list_model *model);
