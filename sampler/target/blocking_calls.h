// Runs functions that may never return, so that one that blocks holds up none of the others.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "resolve/base/clock.h"

// While it is under way, all that its function touches belongs to another thread.
struct blocking_call {
	void (*function)(void *argument);
	void *argument;
	int64_t started_at;
	atomic_bool under_way;
};

// Make each call of the vector @calls, which this takes. Once none has ended for @patience, the
// rest are left under way.
void blocking_calls_make_within(struct blocking_call **calls, int64_t patience);

// The same, for a caller that has a screen to keep up.
static inline void blocking_calls_make(struct blocking_call **calls)
{
	blocking_calls_make_within(calls, 150 * MILLISECOND);
}
