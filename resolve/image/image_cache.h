// The images that have been seen, and which of their files stay open. It belongs to one thread.
#pragma once

#include "resolve/image/image.h"

// Zero-initialise it.
struct image_cache {
	struct image **all; // A vector.
	struct open_image *open; // A vector.
	struct closed_image *closed; // A hash map of those that may be opened again.
	size_t opened_count; // Ever, counting each opening of one image.
	size_t sweep_due_after; // That count.
};

// The open image of the same file as @fd, if that is unchanged; else NULL.
const struct image *image_cache_find(const struct image_cache *cache, int fd, const char *path);

// Takes @image. Returns it, or an earlier image of the same build, whose file is then open.
const struct image *image_cache_add(struct image_cache *cache, struct image *image);

// Close the files that nobody has held for a while. Nothing else closes one, so a command that
// never sweeps needs no holds.
void image_cache_sweep(struct image_cache *cache, int64_t now);

// Unmap the pages that have been read of open files, and forget the closed images that nothing
// refers to. Caches that are keyed by images must be empty.
void image_cache_forget(struct image_cache *cache);

// Whether so many files have been opened since the last sweep that the next must not wait.
bool image_cache_is_crowded(const struct image_cache *cache);

void image_cache_release(struct image_cache *cache);
