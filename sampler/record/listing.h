// The part of a recording that finds, in /proc, the threads and processes that perf has not
// announced.
#pragma once

#include "sampler/record/recording.h"

// Bring the thread table in line with the threads of @member, if it looks out of date.
void listing_update(struct recording *recording, struct member *member, int64_t now);

// The same for a few members in turn; and under --children, look for new ones.
void listing_tick(struct recording *recording, int64_t now);
