// A file of JSON dumps, as an editor or a ticket system may have saved it.
#pragma once

#include <jansson.h>

#include "ui/load/input.h"

#define DUMP_FILE_MAX_MIB 256

struct dump_file {
	const char *name; // For messages.
	char *text; // UTF-8.
	const char *next, *end;
	unsigned count; // Of the dumps that have been taken.
};

// Release @ret even on failure.
struct error *dump_file_read(const struct input *input, struct dump_file *ret);
void dump_file_release(struct dump_file *file);

// The next dump, which the caller frees, or NULL after the last. A file without any is an error.
struct error *dump_file_take(struct dump_file *file, json_t **ret);
