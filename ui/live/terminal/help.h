// The screen that lists a table of keys.
#pragma once

#include "ui/live/terminal/keys.h"
#include "ui/live/terminal/list.h"

struct help {
	const struct binding *bindings;
	const char *const *legend; // Lines to follow the keys. It ends with NULL.
};

// Apply the pending moves of @scroll.
void help_place(const struct help *help, struct selection *scroll, struct area area);
void help_draw(const struct help *help, const struct selection *scroll, struct area area);
