// The part of a recording that keeps the threads' names and states up to date.
#pragma once

#include "sampler/record/recording.h"

// Read those that may have changed, and a few of the others in turn.
void statuses_update(struct recording *recording, int64_t now);
