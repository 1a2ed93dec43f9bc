/*
 * Splits one thread's elapsed time, once, into CPU time, time waiting for a CPU and time blocked.
 * Samples only apportion each part, so the charges add up to the time that passed.
 */
#pragma once

#include "sampler/record/polled_ledger.h"
#include "sampler/record/switch_ledger.h"

struct ledger {
	bool is_polled;
	union {
		struct account account; // Both kinds start with it.
		struct switch_ledger switched;
		struct polled_ledger polled;
	};
};

// @stat is NULL for a ledger that is fed switch records.
void ledger_open(struct ledger *ledger, struct accounting *accounting, uint32_t thread, int64_t now,
		 const struct schedstat *stat);

// A sample of the running thread, from a perf timer of that @period.
void ledger_sample(struct ledger *ledger, int64_t time, const struct stack *stack, int64_t period);

// The thread was blocked in @stack at @time.
void ledger_peek(struct ledger *ledger, int64_t time, const struct stack *stack);

// The same at a @place, which is made of the call's sp and pc. If @torn, @stack is a label.
void ledger_peek_at(struct ledger *ledger, int64_t time, const struct stack *stack, uint64_t place,
		    bool torn);

// Charge what has been owed for too long to the labels.
void ledger_flush(struct ledger *ledger, int64_t now);

// Charge all that is owed. Poll a polled ledger first.
void ledger_close(struct ledger *ledger, int64_t now);
