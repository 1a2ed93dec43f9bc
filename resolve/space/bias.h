// The load bias: what to add to a link address to get the live one.
#pragma once

#include "resolve/image/image.h"
#include "resolve/space/maptree.h"

/**
 * Work out the bias of @mapping, which maps the file that has @segments (a vector).
 *
 * A file page can belong to several segments, each at its own address. Then the
 * mapping's permissions and its neighbours in @tree decide. False if they do not.
 */
bool bias_find(const struct maptree *tree, const struct mapping *mapping,
	       const struct segment *segments, uint64_t *ret);

// Whether @mapping shows any of the executable ones of @segments.
bool bias_maps_code(const struct mapping *mapping, const struct segment *segments);
