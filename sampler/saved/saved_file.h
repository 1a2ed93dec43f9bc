// One recording's file. Names come after the batches that use them, so it is read twice: first for
// its sites and its length, and then batch by batch.
#pragma once

#include "sampler/saved/batch_reader.h"
#include "sampler/saved/blocks.h"

struct saved_file {
	const char *name; // For messages.
	struct saved_header header;
	int64_t length; // Up to the end of the last batch that can be read.
	bool is_cut; // It ends without the mark that it is whole.
	uint64_t damaged_at; // The offset of a block that fails its checksum, or 0.
	uint64_t fingerprint; // Of all its blocks.

	struct block_reader blocks;
	uint64_t last_batch; // Its offset.
	struct site_numbers numbers;
	struct batch_reader batches;
};

// Takes @fd, which must be able to seek. Close @ret even on failure. It must stay where it is.
struct error *saved_file_open(int fd, const char *name, struct saved_sites *sites,
			      struct saved_file *ret);
void saved_file_close(struct saved_file *file);

static inline bool saved_file_has_more(const struct saved_file *file)
{
	return file->blocks.next_offset <= file->last_batch;
}

// Read the next batch into the file's batches.interval.
struct error *saved_file_read(struct saved_file *file);
