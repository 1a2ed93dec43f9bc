// The rows above every view: the title, the status, the tabs, and the banner of a deadlock.
#pragma once

#include "ui/live/model.h"

int header_rows(const struct model *model);
void header_draw(const struct model *model, struct area area);
