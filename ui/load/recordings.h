// Saved recordings that the user has named, ready to be played into a profile.
#pragma once

#include "sampler/saved/playback.h"
#include "ui/cli/options.h"
#include "ui/load/input.h"

// Set the options, and zero the rest. It must outlast the profiles that it is played into.
struct recordings {
	const struct options *options;
	struct saved_sites sites;
	struct saved_file **files; // A vector.
};

// Refuses an -o that is one of the files to read, unless a single recording is saved anew.
struct error *recordings_check_output(const struct options *options);

// Add the recording in @input.
struct error *recordings_add(struct recordings *recordings, struct input *input);

// The same for each of the vector @paths, from the index @first on.
struct error *recordings_add_paths(struct recordings *recordings, const char **paths, size_t first);

// Keep only the first of files that have the same content, and say so.
void recordings_drop_copies(struct recordings *recordings);

// The sum of @count files from the index @first on, cut as the options say. Says what is cut off.
// Release @ret even on failure.
struct error *recordings_play(const struct recordings *recordings, size_t first, size_t count,
			      struct playback *ret);

// Whether only CPU time is to be counted. Says so if that drops the waits of some files unasked.
bool recordings_choose_cpu(const struct recordings *recordings);

void recordings_release(struct recordings *recordings);
