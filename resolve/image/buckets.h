// An image's code symbols, spread over buckets by address. Only the buckets in use are decoded.
#pragma once

#include "resolve/image/reader.h"

struct symbol_entry {
	uint64_t start;
	uint32_t size;
	uint8_t info;
	bool dotted;
	const char *name; // Empty for data.
};

struct buckets {
	struct reader *reader;
	bool full; // There is more than the exported symbols.
	bool has_locals; // Static functions have kept their symbols.
	uint64_t lowest;
	unsigned shift; // Turns a distance from @lowest into a bucket's number.
	size_t count;
	struct bucket *all;
	uint32_t *earlier[2]; // By index, the next ticket in the chain: for code, for descriptors.
};

void buckets_fill(struct buckets *table, struct reader *reader);
void buckets_release(struct buckets *table);

// The number of the bucket for @address. Numbers rise with addresses.
size_t buckets_locate(const struct buckets *table, uint64_t address);

// A vector, sorted by start.
const struct symbol_entry *buckets_open(struct buckets *table, size_t number);
