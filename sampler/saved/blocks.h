// The outer layer of a recording's file: a signature, and then checked and compressed blocks.
// docs/recording-format.md defines it.
#pragma once

#include <stdio.h>
#include <zlib.h>

#include "resolve/base/error.h"
#include "resolve/base/protobuf.h"

#define RECORDING_VERSION 1
#define RECORDING_EXTENSION ".livestack"
#define SIGNATURE_SIZE 16 // With the version.
#define BLOCK_MAX_BYTES ((size_t)256 << 20) // Packed or not.

enum block_kind {
	BLOCK_HEADER = 'H',
	BLOCK_SITES = 'S',
	BLOCK_BATCH = 'B',
	BLOCK_END = 'E',
};

// It must stay where it is. A failure to write shows in the stream.
struct block_writer {
	FILE *stream;
	z_stream deflater;
	uint8_t *packed; // A vector, for scratch.
};

void block_writer_open(struct block_writer *writer, FILE *stream);

// Frees @message. Its last @dense bytes are compressed already, and are stored as they are.
void block_write(struct block_writer *writer, enum block_kind kind, struct proto *message,
		 size_t dense);
void block_writer_release(struct block_writer *writer);

// Whether a file with this @start is a recording, or was one until it was cut or treated as text.
bool signature_is_near(struct bytes start);

enum block_result {
	BLOCK_READ,
	BLOCK_CUT, // The file ends before the block does.
	BLOCK_DAMAGED,
	BLOCK_SIGNATURE, // Another recording starts here.
	BLOCK_UNREADABLE, // See errno.
};

struct block_reader {
	int fd; // Borrowed. It can seek.
	uint64_t offset, next_offset; // Of the latest block, and of the one after it.
	uint32_t checksum; // Of the latest block's kind and body.
	uint8_t kind; // Later releases may add to enum block_kind.
	uint8_t *packed, *message; // Vectors.
};

// Check the signature and the version of the file @name. Release @ret even on failure.
struct error *block_reader_open(int fd, const char *name, struct block_reader *ret);

enum block_result block_read(struct block_reader *reader);

// The message in the latest block, which lasts until the next one is read. It may have failed.
struct cursor block_unpack(struct block_reader *reader);

// Free its buffers. It can still be used.
void block_reader_release(struct block_reader *reader);
