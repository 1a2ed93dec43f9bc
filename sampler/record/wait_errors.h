// Estimates how much time frequent waits have put in the wrong function. See docs/sampling.md.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Of a recording so far. Zero-initialise it.
struct wait_errors {
	int64_t blind; // CPU time around waits, which samples give to other code.
	int64_t mixed_up; // Between the sleeps of a thread and its other waits.
};

// Of one thread. Zero-initialise it.
struct wait_count {
	int64_t unjudged; // Waits that may yet turn out to be of both kinds.
	uint64_t sleep_peeks, other_peeks;
};

// The thread has had that many more @waits. They @may_mix unless their length tells their stack.
void wait_errors_count(struct wait_errors *errors, struct wait_count *count, int64_t waits,
		       bool may_mix);

// A peek has found it in this system @call, which may be NULL.
void wait_count_peek(struct wait_count *count, const char *call);
