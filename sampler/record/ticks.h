// When the recorder's ticks fall. They must not fall into step with the target.
#pragma once

#include "sampler/record/recording.h"

// The time of the tick after the one that was due at @last, and whose work has ended @now.
int64_t ticks_next(struct recording *recording, int64_t last, int64_t now);
