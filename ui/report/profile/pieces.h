// Timed charges, thinned out to a bounded number for a page to carry.
#pragma once

#include "sampler/profile/sums.h"

struct piece_key {
	uint32_t thread;
	uint32_t kind; // Whatever the caller tells time apart by, such as its path.
};

// The weight is spread evenly over the span.
struct piece {
	struct piece_key key;
	struct span span;
	struct weight weight;
};

/*
 * Pieces with the same key are merged if they lie within one step of time, so the sums between any
 * two multiples of the step stay true. Set the first two members, and zero the rest.
 */
struct pieces {
	int64_t step; // It grows as needed.
	size_t spare; // How many pieces there may be, besides one for each key.
	struct piece *all; // A vector.
	struct latest_piece *latest; // A hash map, by key.
};

void pieces_add(struct pieces *pieces, const struct piece *piece);
void pieces_release(struct pieces *pieces);
