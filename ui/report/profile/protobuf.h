// Writes a gzipped protocol buffer, a field at a time.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <zlib.h>

// A message in the making. Zero-initialise it.
struct proto {
	uint8_t *bytes; // A vector.
};

// An element of a packed list, which is then put into its message like a nested one.
void proto_append(struct proto *list, uint64_t value);

void proto_put_number(struct proto *message, unsigned field, uint64_t value);
void proto_put_string(struct proto *message, unsigned field, const char *text);

// Frees @nested.
void proto_put_nested(struct proto *message, unsigned field, struct proto *nested);

struct proto_file {
	struct proto top; // The fields of the outermost message that are not yet written.
	FILE *stream;
	z_stream deflater;
};

// @file must stay where it is. A failure to write shows in the stream.
void proto_file_open(struct proto_file *file, FILE *stream);
void proto_file_flush(struct proto_file *file);
void proto_file_close(struct proto_file *file);
