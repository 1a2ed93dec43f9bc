// Brings every thread's account up to date, for a batch.
#pragma once

#include "sampler/record/recording.h"

// All that has been charged since the last call. The caller releases the batch.
struct batch batching_collect(struct recording *recording, int64_t now, bool last);
