// The lines above the list, on the machine as a whole.
#pragma once

#include "ui/list/model.h"

#define LIST_HEADER_ROWS 3

void list_header_draw(const struct list_model *model, struct area area);
