// Peeks at one thread of a recording, and hands on what that finds.
#pragma once

#include "sampler/record/recording.h"

// @before are its counters from just now. False if the thread has gone.
bool peeking_look(struct recording *recording, struct recorded_thread *thread,
		  const struct schedstat *before);

// Whether peeks have lately found some thread now in one wait, and now in another.
bool peeking_sees_varied_waits(const struct recording *recording, int64_t now);
