// What tells a wait that has woken and slept again from a later one at the same place.
#pragma once

#include "sampler/capture/peek.h"
#include "sampler/wait/wait_data.h"

// All zeros if nothing does.
struct wait_progress {
	// If this is the same after a wake-up, so is the wait: how often the GIL has changed hands,
	// or how much the thread has read and written.
	uint64_t count;
	bool has_count;
	int64_t deadline; // At which a waiter for a monitor wakes only to wait again; or 0.
	int64_t gil_interval; // For how long a waiter for the GIL sleeps at a time; or 0.
};

// It belongs to @wait only if @peek is still current afterwards.
struct wait_progress wait_progress_read(const struct peek *peek, const struct wait *wait);
