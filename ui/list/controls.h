// The list's keys, and what each does.
#pragma once

#include "ui/list/model.h"
#include "ui/live/terminal/help.h"

extern const struct help list_help;

void list_controls_press(struct list_model *model, int key);

// The footer's hints.
void list_controls_draw_hints(const struct list_model *model, struct pen *pen);
