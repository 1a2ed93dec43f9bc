// A stall in words. The caller frees each text, and escapes it: it may hold the target's.
#pragma once

#include "sampler/profile/places.h"
#include "sampler/profile/stalls.h"

// These need names, so the stall is a snapshot's, or its profile's sites have just been updated.

// Such as "waited for mutex cache_lock in handle_request server.cc:88".
char *stall_text(const struct stall *stall);

/**
 * Such as "held by 9954 janitor, which was running in compact_cache cache.cc:140 (96%)", or for a
 * busy stretch, "running in parse json.c:12 (80%)". NULL if there is nothing to say.
 */
char *stall_cause_text(const struct stall *stall);

// The first line that this names, or NULL.
const struct place *stall_cause_place(const struct stall *stall);

// Such as "handle_request server.cc:88".
char *stall_frame_text(const struct place *line);

// Such as " in handle_request server.cc:88"; "" for NULL.
char *stall_line_text(const struct place *line);
