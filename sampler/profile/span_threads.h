// What each thread did in a span, in the form of what it is doing now.
#pragma once

#include "sampler/profile/snapshot.h"

// A vector of the threads that have time in @span, each with its heaviest stack and its loads
// there.
struct profile_thread *span_threads_list(const struct profile_snapshot *snapshot, struct span span);
