// Looks at blocked threads again, once all are captured.
#pragma once

#include "sampler/dump/dumped_thread.h"

// Give the snapshot those cycles in which no thread runs between two more looks.
void gathering_confirm_deadlocks(struct gathering *gathering);

// Our stop makes a thread run. Note its count of slices once it is back in its call.
void gathering_await_rest(struct gathering *gathering);

// Whether a thread of a finished snapshot is blocked where it was. If so, it has had @slices.
bool second_look_finds_in_place(struct thread_snapshot *thread, struct task task, int64_t deadline,
				uint64_t *slices);

// For how long no thread of a deadlock may run.
int64_t second_look_pause(int64_t deadline);
