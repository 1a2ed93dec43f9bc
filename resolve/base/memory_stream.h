// A stream that writes into memory. Like any allocation, it cannot fail.
#pragma once

#include <stdio.h>

#include "resolve/base/containers.h"

// As open_memstream(): @text and @size are set at each flush, and the caller frees the text.
static inline FILE *memory_stream_open(char **text, size_t *size)
{
	FILE *stream = open_memstream(text, size);
	if (!stream)
		xmalloc_failed(BUFSIZ);
	return stream;
}

static inline void memory_stream_close(FILE *stream)
{
	if (ferror(stream) || fclose(stream) != 0)
		xmalloc_failed(BUFSIZ);
}
