// A thread's charges, whose spans may overlap, as slices that follow one another.
#pragma once

#include "sampler/profile/track.h"

/**
 * A vector of the slices of a copy of a @track in @span, in order of time. The caller frees it.
 *
 * A wait that fills its span keeps its place, as far as there is room. The other charges take turns
 * in what is left of their spans, and may be split or moved a little. The weights add up as before:
 * what finds no room is in a slice that is shorter than its weight.
 */
struct timed_charge *track_in_order(const struct track *track, struct span span);
