// The whole screen: the header, the view, the notes below it and the footer.
#pragma once

#include "ui/live/model.h"

// Apply moves and searches, and fit the selection to the tally and to the screen.
void layout_update(struct model *model);

// After an update.
void layout_draw(const struct model *model);
