// Shares out a thread's time between wake-ups and CPUs, of which the kernel gives only the sum.
#pragma once

#include "sampler/record/account.h"

#define ENDED_WAITS 8

// Times off the CPU whose stack was not seen take the latest stack seen for about their length.
struct length_class {
	const struct stack *stack;
	int64_t owed;
	int64_t count; // Of waits that have been added to that since the last flush.
	bool is_starved; // Since the last hit, one was found runnable for most of its length.
	bool is_mixed; // Its waits have had more than one stack.
};

// Waits that are not charged yet, since part of them may turn out to have been for a CPU.
struct ended_waits {
	const struct stack *stack;
	int64_t time, count;
	int64_t usual_length; // It stays near that of the shorter ones, or is 0 before the first.
	int64_t usual_time; // The part of @time that is within that length of each wait's start.
	int64_t starved_time; // The part that was not seen, and belongs to starved classes.
};

// Before the wait's @length is added to the time of @waits.
void ended_waits_note_length(struct ended_waits *waits, int64_t length);

// Takes @delay out of the ENDED_WAITS @ended and the LENGTH_CLASSES @classes, and charges it.
void wake_delay_share(struct account *account, int64_t *delay, struct ended_waits *ended,
		      struct length_class *classes);
