// Runs functions that may never return, so that one that blocks holds up none of the others.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// While it is under way, all that its function touches belongs to another thread.
struct blocking_call {
	void (*function)(void *argument);
	void *argument;
	int64_t started_at;
	atomic_bool under_way;
};

// Make each call of the vector @calls, which this takes. Any that lasts long is left under way.
void blocking_calls_make(struct blocking_call **calls);
