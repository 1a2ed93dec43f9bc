// Defines a profile's sites in a file as they are first used, and their names as those are found.
#pragma once

#include "resolve/namer.h"
#include "sampler/saved/blocks.h"

// Zero-initialise it, and set the first two.
struct site_writer {
	struct block_writer *blocks;
	struct namer *namer; // Of the sites; NULL if their images have no remarks.
	struct proto message; // What has not been written yet.
	uint32_t *numbers; // A vector, by site ID; 0 for those that are not defined.
	uint32_t count;
	struct written_string *strings; // A hash map.
	struct written_image *images; // The same.
	struct pending_site *pending; // A vector of those whose names may still change.
};

// @site must outlast the writer.
uint32_t site_writer_number(struct site_writer *writer, const struct site *site);

// Write a block of all that is new, if there is any. No more names will come after the @last.
void site_writer_flush(struct site_writer *writer, bool last);

void site_writer_release(struct site_writer *writer);
