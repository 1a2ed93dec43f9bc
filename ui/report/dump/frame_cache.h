// Keeps the text of recent frames. A deep stack repeats a few, and each is formatted only once.
#pragma once

#include <stdio.h>

#include "resolve/unwind/trace.h"

#define FRAME_CACHE_BITS 8

typedef void frame_formatter(FILE *stream, const struct frame *frame, void *context);

// Set the first two members, and zero the rest.
struct frame_cache {
	frame_formatter *format;
	void *context;
	FILE *stream; // Writes to @text.
	char *text;
	size_t size;
	struct cached_frame {
		const struct frame *frame;
		uint32_t start, size;
	} slots[1 << FRAME_CACHE_BITS];
};

// The text is valid until the next call. @frame must stay where it is.
struct bytes frame_cache_get(struct frame_cache *cache, const struct frame *frame);
void frame_cache_release(struct frame_cache *cache);
