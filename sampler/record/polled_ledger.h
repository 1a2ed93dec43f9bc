// A ledger whose totals come from polling the thread's schedstat.
#pragma once

#include "sampler/record/account.h"

struct polled_ledger {
	struct account account;
	struct schedstat stat; // The latest reading.
	int64_t wait_owed_at_stop; // To waits before the stop that followed the last of them.
};

// Returns whether the thread is still in the wait of the last peek.
bool polled_ledger_poll(struct polled_ledger *ledger, int64_t now, const struct schedstat *stat);

// A sample from perf.
void polled_ledger_sample(struct polled_ledger *ledger, const struct stack *stack);

// The thread is blocked in @stack. This follows a poll.
void polled_ledger_peek(struct polled_ledger *ledger, const struct stack *stack);

// A sample from a stop of @pause, after a poll. @waited: it has blocked since the stop before.
void polled_ledger_stop(struct polled_ledger *ledger, const struct stack *stack, int64_t pause,
			bool waited);

void polled_ledger_flush(struct polled_ledger *ledger);
void polled_ledger_close(struct polled_ledger *ledger);
