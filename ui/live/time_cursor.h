// Moving and zooming in the Timeline view.
#pragma once

#include "sampler/profile/viewport.h"

struct time_cursor {
	struct viewport wanted; // Its columns are not set.
	int64_t time; // NEVER to stay at the newest.
};

#define TIME_CURSOR_START ((struct time_cursor){ .wanted.start = NEVER, .time = NEVER })

// What is on view, and all that could be.
struct time_view {
	struct viewport shown;
	struct span kept;
};

// What to ask for on a screen with that many @columns of time.
struct viewport time_cursor_viewport(const struct time_cursor *cursor, int columns);

int time_cursor_column(const struct time_cursor *cursor, struct time_view view);
struct span time_cursor_cell(const struct time_cursor *cursor, struct time_view view);

// The viewport follows the cursor. At the newest time, both stay with that.
void time_cursor_move(struct time_cursor *cursor, struct time_view view, int columns);

// In if @direction is positive, around the cursor.
void time_cursor_zoom(struct time_cursor *cursor, struct time_view view, int direction);

// Show @span and some time around it; or all, if that is on view already or @span is empty.
void time_cursor_zoom_to(struct time_cursor *cursor, struct time_view view, struct span span);

// Show the last @length of time; or all, if less is on view.
void time_cursor_switch_window(struct time_cursor *cursor, int columns, int64_t length);
