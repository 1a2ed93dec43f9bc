// Adds one file's batches to the next batch of a sum: renumbered, cut to the part, and filtered.
#pragma once

#include "sampler/saved/playback_state.h"

// Returns whether the batch starts before the part ends. Later ones may still have late charges.
bool track_read_batch(struct playback *playback, struct playback_track *track);

void track_add_living_threads(struct playback *playback, const struct playback_track *track);
