// One frame with its names, as text and as JSON.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "resolve/unwind/trace.h"

// How wide the columns of a list of frames are. Zero-initialise it, and fit it to each frame.
struct frame_columns {
	int index, pc, name, source;
};

void frame_columns_fit(struct frame_columns *columns, const struct frame *frame);

// A line for each function that is inlined at the frame, and then one for the frame itself. Each
// starts with @columns->index spaces, for the frame's number.
void frame_write_text(FILE *stream, const struct frame *frame, const struct frame_columns *columns);

// Once the vector @frames is named: of each run in a standard library, keep what the program
// called.
void frames_fold_library(struct frame *frames);

// The same as entries of a JSON array, with commas between them.
void frame_write_json(FILE *stream, const struct frame *frame);

// Only its innermost function, with the line: as "main.serve srv.go:31", or as one JSON frame.
void frame_write_place(FILE *stream, const struct frame *frame);
json_t *frame_place_json(const struct frame *frame);

// As --resolve answers.
void frame_write_resolved_text(FILE *stream, const struct frame *frame);
void frame_write_resolved_json(FILE *stream, const struct frame *frame);
