// Names sites in the background, several images at a time, so that nobody waits for a debug file.
#pragma once

#include "resolve/catalog.h"
#include "resolve/image/names.h"

struct namer;

// @search must outlive the namer. One thread makes all of these calls.
struct namer *namer_create(const struct debug_search *search, bool with_lines);

// Waits for the jobs that are under way, so call it only after namer_wait() has succeeded.
void namer_destroy(struct namer *namer);

// Queue @site, unless it is queued or named already. It gets its symbol first, then its lines.
// Until then its file and its epoch are held. If the file is closed by now, it is named
// module+offset.
void namer_add(struct namer *namer, struct site *site);

// The same for the sites of @calls, which may be NULL.
void namer_add_tail_calls(struct namer *namer, const struct tail_calls *calls);

// Whether all queued sites were named by @deadline.
bool namer_wait(struct namer *namer, int64_t deadline);

// Give up the sites that are still queued, and forget how images were named. All that were added
// since the last call may be freed once the namer is no longer in the round that this returns.
uint64_t namer_end_round(struct namer *namer);
bool namer_is_in_round(struct namer *namer, uint64_t round);

// How well @image could be named, so far. Its file need not be open.
struct names_status namer_status(struct namer *namer, const struct image *image);

// For an image that was named elsewhere. The text in @status must outlast the namer.
void namer_set_status(struct namer *namer, const struct image *image, struct names_status status);

// The DWARF of @image, which the caller holds and may read until its next namer_add(). NULL if
// there is none, or if the image is still being named.
struct source *namer_idle_source(struct namer *namer, const struct image *image);

// The name of an image that is being read, or NULL.
const char *namer_busy_with(struct namer *namer);
