// The columns of the Timeline view's list of stalls.
#pragma once

#include "ui/live/model.h"

struct stall_columns {
	int start, thread, wait, holder, function, line, cause; // Their widths.
};

// For the stalls of the model's lanes.
struct stall_columns stall_columns_fit(const struct model *model, int width);
void stall_row_draw_heading(const struct stall_columns *columns, size_t count, struct pen pen);
void stall_row_draw(const struct model *model, const struct stall_columns *columns,
		    const struct stall *stall, struct pen *pen);
