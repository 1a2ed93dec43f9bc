// Turns what a stop has found into charges, stalls and the thread's status.
#pragma once

#include "sampler/record/recording.h"

/**
 * The thread was runnable at @time. This stands in for the tick's poll.
 *
 * False if its counters have gone back. They are another thread's then, and are left to the poll.
 */
bool stop_charging_runnable(struct recording *recording, struct recorded_thread *thread,
			    int64_t time, const struct schedstat *stat);

// For a @stop that has captured the thread.
void stop_charging_capture(struct recording *recording, struct recorded_thread *thread,
			   const struct stop *stop);
