// What Threads shows in place of its own rows, while they are grouped by program or container.
#pragma once

#include "ui/live/views/view.h"

extern const struct view view_groups;
