// Where a report goes. A file is replaced only once its successor is whole.
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "resolve/base/error.h"

struct output {
	const char *name; // As the user gave it; NULL for standard output.
	char *path; // The regular file to replace, or NULL if @stream is the destination itself.
	mode_t mode; // For that file.
	char *temporary;
	FILE *stream;
};

// Find out now whether @name can be written. NULL and "-" are standard output.
struct error *output_prepare(const char *name, struct output *ret);

// Open the stream, write to it, then commit.
struct error *output_begin(struct output *output);
struct error *output_commit(struct output *output);

// Between those two: pass on what has been written so far, under the file's own name.
struct error *output_publish(struct output *output);

void output_release(struct output *output);

// Remove the file that is being written, on the way to an abrupt end. A signal handler may call it.
void output_abandon(void);
