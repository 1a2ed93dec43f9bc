// What covers a view for a while: the help, a whole name, or the formats to export in.
#pragma once

#include "ui/live/model.h"

void overlay_update(struct model *model, struct area area);
void overlay_draw(const struct model *model, struct area area);
