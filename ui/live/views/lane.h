// Draws the rows of the Timeline view that have a character for each column of time.
#pragma once

#include "sampler/profile/lanes.h"
#include "ui/live/terminal/pen.h"

// What stands out in a lane.
struct lane_marks {
	int cursor; // A column, or -1.
	struct span span; // May be empty.
};

// Each starts with the pen at the first column.
void lane_draw(const struct lanes *lanes, const struct lane *lane, struct lane_marks marks,
	       struct pen pen);

// A bar for the longest stall in each column.
void lane_draw_stalls(const struct lanes *lanes, struct lane_marks marks, struct pen pen);
void lane_draw_axis(struct viewport viewport, struct pen pen);

// An arrow for the cursor, and brackets around the span.
void lane_draw_marks(struct viewport viewport, struct lane_marks marks, struct pen pen);

void lane_draw_legend(struct viewport viewport, struct pen pen);

// The one that a cell is drawn as.
enum activity lane_shown_activity(const struct cell *cell);

// Such as "waiting for a lock".
const char *lane_activity_text(enum activity activity);
