// Keeps the processes of a recording in step with those that its scope lists.
#pragma once

#include "sampler/record/recording.h"

// List the scope, if that is due. Before the recording has begun, it takes up all in one go.
void scope_listing_tick(struct recording *recording, int64_t now);
