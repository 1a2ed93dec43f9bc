// Draws the whole screen: the header, the view, the notes below it and the footer.
#pragma once

#include "ui/live/model.h"

// Drawing also applies the moves that keys have asked for, and sets the model's subject.
void layout_draw(struct model *model);
