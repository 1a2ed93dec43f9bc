// What the keys do.
#pragma once

#include "ui/live/model.h"

// False if the key must wait, since it acts on what is still being counted.
bool controls_press(struct model *model, int key);

// Tell the user of a dump or an export that ends within @patience. Returns whether one did.
bool controls_collect_save_job(struct model *model, int64_t patience);
