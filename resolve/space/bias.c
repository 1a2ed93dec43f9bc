#include "resolve/space/bias.h"

#include "resolve/base/containers.h"

static bool overlaps_in_file(const struct mapping *mapping, const struct segment *segment)
{
	return segment->file_size &&
	       segment->offset < mapping->offset + (mapping->end.v - mapping->start.v) &&
	       mapping->offset < segment->offset + segment->file_size;
}

// How well the address space agrees with the file having been loaded at @bias.
static int agreement(const struct maptree *tree, const struct mapping *mapping,
		     const struct segment *segments, uint64_t bias)
{
	int score = 0;
	vec_each(segment, segments) {
		struct live_addr address = { segment->start.v + bias };
		const struct mapping *there = maptree_find(tree, address);
		score += there && mapping_same_file(there, mapping) &&
			 there->offset + (address.v - there->start.v) == segment->offset;
	}
	return score;
}

bool bias_maps_code(const struct mapping *mapping, const struct segment *segments)
{
	vec_each(segment, segments) {
		if (segment->executable && overlaps_in_file(mapping, segment))
			return true;
	}
	return false;
}

bool bias_find(const struct maptree *tree, const struct mapping *mapping,
	       const struct segment *segments, uint64_t *ret)
{
	int best = -1;
	bool tied = false;
	vec_each(segment, segments) {
		if (!overlaps_in_file(mapping, segment))
			continue;
		uint64_t bias =
			mapping->start.v - mapping->offset + segment->offset - segment->start.v;
		// Permissions count first: perf tells of no neighbours, and those we know may be
		// stale.
		int score = agreement(tree, mapping, segments, bias);
		if (segment->executable == mapping->executable)
			score += (int)arrlen(segments) + 1;
		if (score > best) {
			best = score;
			tied = false;
			*ret = bias;
		} else if (score == best && bias != *ret) {
			tied = true;
		}
	}
	return best >= 0 && !tied;
}
