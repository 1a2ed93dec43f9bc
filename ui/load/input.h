// A file that the user has named for loading, whose first bytes say what it is.
#pragma once

#include <zlib.h>

#include "resolve/base/cursor.h"
#include "resolve/base/error.h"

#define INPUT_MAX_COPY_MIB 1024

struct input {
	const char *name; // For messages.
	int fd; // The stream's.
	gzFile stream; // zlib passes on a file that is not gzipped as it is.
	uint8_t start[64]; // What has been read from it.
	size_t start_size;
};

// "-" is standard input. Close @ret even on failure.
struct error *input_open(const char *path, struct input *ret);
void input_close(struct input *input);

// By its first bytes.
bool input_is_recording(const struct input *input);
bool input_is_dump(const struct input *input);

bool input_is_named_as_recording(const struct input *input);

// Why the latest read from the stream failed.
struct error *input_failure(const struct input *input);

// A descriptor that can seek in all of it. What is gzipped or piped is copied into memory.
struct error *input_make_seekable(struct input *input, int *ret);
