// Gives the batches of saved recordings, summed and cut to a part, as if they were one recording.
#pragma once

#include "sampler/saved/playback_state.h"

// Borrows @files, and closes each at its end. Release @ret even on failure.
struct error *playback_open(struct saved_file *const *files, size_t count, struct span part,
			    struct playback *ret);
void playback_release(struct playback *playback);

// It has no descriptor, since it never waits.
struct batch_source playback_source(struct playback *playback);

// How long the part is, with any time between the files.
static inline int64_t playback_length(const struct playback *playback)
{
	return MIN(playback->length, playback->part.end) - playback->part.start;
}
