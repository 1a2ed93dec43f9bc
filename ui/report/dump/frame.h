// One frame with its names, as text and as JSON.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "resolve/unwind/trace.h"
#include "sampler/capture/kernel.h"

// How wide the columns of a list of frames are. Zero-initialise it, and fit it to each frame.
struct frame_columns {
	int index, pc, name, source;
};

void frame_columns_fit(struct frame_columns *columns, const struct frame *frame, size_t index);

// A line for each function that is inlined at the frame, and then one for the frame itself.
void frame_write_text(FILE *stream, const struct frame *frame, size_t index,
		      const struct frame_columns *columns);

// The same as entries of the JSON array @frames.
void frame_append_json(json_t *frames, const struct frame *frame);

// The same three for a frame in the kernel.
void frame_columns_fit_kernel(struct frame_columns *columns, const struct kernel_frame *frame);
void frame_write_kernel_text(FILE *stream, const struct kernel_frame *frame,
			     const struct frame_columns *columns);
void frame_append_kernel_json(json_t *frames, const struct kernel_frame *frame);

// As --resolve answers.
void frame_write_resolved_text(FILE *stream, const struct frame *frame);
void frame_write_resolved_json(FILE *stream, const struct frame *frame);
