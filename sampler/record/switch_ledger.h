// A ledger whose totals come from perf's context-switch records. Feed it in order of time.
#pragma once

#include "sampler/record/mixed_waits.h"
#include "sampler/record/wake_delay.h"

struct switch_ledger {
	struct account account;
	int64_t phase_start;

	bool out_of_kernel; // Its system time has not grown since the last flush.
	bool seen_in_kernel; // Samples have been missing for that reason.
	int64_t cpu_credit; // What samples stood for beyond what was owed.

	bool classes_are_empty; // Of time and counts, so that a sleeper's flush need not read them.
	bool wait_known; // The account's @wait_stack is this wait's.
	const struct stack *peeked_stack; // Not yet matched with its wait.
	int64_t peeked_at;
	int64_t woken_by; // When a peek first found it runnable, if that is after @phase_start.
	struct length_class waits[LENGTH_CLASSES];
	struct ended_waits ended[ENDED_WAITS]; // Each flush empties it.
	bool lengths_overlap; // Short waits of one class have had more than one stack.
	struct mixed_waits mixed_waits;
	int64_t wake_delay; // Time on a run queue that is yet to be taken out of waits.

	bool leaves_sampled; // Some of its switches away from the CPU come with a stack.
	const struct stack *left_stack; // Of this one, or NULL.
	struct length_class preemptions[LENGTH_CLASSES];
};

void switch_ledger_switch(struct switch_ledger *ledger, int64_t time, enum phase phase);
void switch_ledger_sample(struct switch_ledger *ledger, int64_t time, const struct stack *stack);

// The switch that follows leaves the CPU in @stack.
void switch_ledger_leave(struct switch_ledger *ledger, const struct stack *stack);

// No more such stacks will come, so later preemptions get none.
void switch_ledger_forget_leaves(struct switch_ledger *ledger);

// Of the waits since the last flush, this much came after the wake-up.
void switch_ledger_wake_delay(struct switch_ledger *ledger, int64_t delay);

// The wait that has ended with @delay was for a CPU in that part. This changes no share.
void switch_ledger_place_delay(struct switch_ledger *ledger, struct span delay);

// Records were lost: nothing is known of the time up to @time.
void switch_ledger_lose(struct switch_ledger *ledger, int64_t time);

// Whether the records show a wait whose stack is not known yet, or nothing so far.
bool switch_ledger_wants_peek(const struct switch_ledger *ledger);

// The thread was blocked in @stack at @time, which may be ahead of the records.
void switch_ledger_peek(struct switch_ledger *ledger, int64_t time, const struct stack *stack);

// The same for a peek at @place, which is its sp and pc. @stack is NULL if the peek was torn.
void switch_ledger_peek_at(struct switch_ledger *ledger, int64_t time, const struct stack *stack,
			   uint64_t place);

// Whether it has short sleeps and other short waits, which their lengths do not tell apart.
bool switch_ledger_mixes_waits(const struct switch_ledger *ledger);

// The thread was runnable at @time, though the records so far have it blocked.
void switch_ledger_woken(struct switch_ledger *ledger, int64_t time);

void switch_ledger_flush(struct switch_ledger *ledger, int64_t time);
void switch_ledger_close(struct switch_ledger *ledger, int64_t time);
