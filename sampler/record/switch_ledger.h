// A ledger whose totals come from perf's context-switch records. Feed it in order of time.
#pragma once

#include "sampler/record/account.h"

#define WAIT_CLASSES 16

struct switch_ledger {
	struct account account;
	bool out_of_kernel; // Its system time has not grown since the last flush.
	int64_t cpu_credit; // What samples stood for beyond what was owed.

	int64_t wait_start;
	bool wait_known; // The account's @wait_stack is this wait's.
	const struct stack *peeked_stack; // Not yet matched with its wait.
	int64_t peeked_at;
	// Waits that no peek hit take the stack of the latest wait of about their length.
	struct {
		const struct stack *stack;
		int64_t owed;
	} classes[WAIT_CLASSES];
};

void switch_ledger_switch(struct switch_ledger *ledger, int64_t time, enum phase phase);
void switch_ledger_sample(struct switch_ledger *ledger, int64_t time, const struct stack *stack);

// Records were lost: nothing is known of the time up to @time.
void switch_ledger_lose(struct switch_ledger *ledger, int64_t time);

// Whether the records show a wait whose stack is not known yet, or nothing so far.
bool switch_ledger_wants_peek(const struct switch_ledger *ledger);

// The thread was blocked in @stack at @time, which may be ahead of the records.
void switch_ledger_peek(struct switch_ledger *ledger, int64_t time, const struct stack *stack);

void switch_ledger_flush(struct switch_ledger *ledger, int64_t time);
void switch_ledger_close(struct switch_ledger *ledger, int64_t time);
