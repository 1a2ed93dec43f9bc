// Writes a gzipped protocol buffer, a field at a time.
#pragma once

#include <stdio.h>
#include <zlib.h>

#include "resolve/base/protobuf.h"

struct proto_file {
	struct proto top; // The fields of the outermost message that are not yet written.
	FILE *stream;
	z_stream deflater;
};

// @file must stay where it is. A failure to write shows in the stream.
void proto_file_open(struct proto_file *file, FILE *stream);
void proto_file_flush(struct proto_file *file);
void proto_file_close(struct proto_file *file);
