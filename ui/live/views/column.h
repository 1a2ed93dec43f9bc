// The columns that several views have.
#pragma once

#include "ui/live/model.h"

#define SHARE_WIDTH 7

// A percentage of the time on view, or blanks if @time is 0.
void column_draw_share(const struct tally *tally, struct pen *pen, int64_t time);

// @time as a bar, which @full would fill. Its @blocked part differs.
void column_draw_bar(struct pen *pen, int width, int64_t time, int64_t blocked, int64_t full);

// The place's name, shortened to fit.
void column_draw_name(const struct model *model, struct pen *pen, int width,
		      const struct place *place);

// file:line, or blanks.
void column_draw_line(struct pen *pen, int width, const struct place *line);
