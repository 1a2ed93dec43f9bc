// Looks at blocked threads again, once all are captured.
#pragma once

#include "sampler/dump/dumped_thread.h"

// Give the snapshot those cycles in which no thread runs between two more looks.
void gathering_confirm_deadlocks(struct gathering *gathering);

// Our stop makes a thread run. Note its count of slices once it is back in its call.
void gathering_await_rest(struct gathering *gathering);
