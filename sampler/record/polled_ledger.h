/*
 * A ledger whose totals come from polling the thread's schedstat. Blocked time is what remains.
 *
 * Time is shared evenly among the stacks that were seen in it. If each took the time since the one
 * before, a function that follows a wait would take that of the function before the wait.
 */
#pragma once

#include "sampler/record/account.h"

#define MAX_SIGHTINGS 16

// Stacks that have yet to get their time. A flush leaves none.
struct sightings {
	unsigned count;
	struct sighting {
		const struct stack *stack;
		int64_t time;
		float weight;
		unsigned place : 31, torn : 1; // Of a wait.
	} items[MAX_SIGHTINGS];
};

struct polled_ledger {
	struct account account;
	struct schedstat stat; // The latest reading.
	struct sightings running, blocked;
	int64_t paused; // Owed to the running stacks, for time off both CPU and run queue.
	int64_t uncertain; // Of the blocked time owed. A runnable thread's counters lag.
	int64_t stalled; // For how long it has been runnable without any change in them.
	int64_t gap; // The part of a long gap between polls that is left to the next wait.
	bool wait_is_torn; // The stack of the present wait is only a label so far.
	int64_t queue_wait; // How long it has lately had to wait for a CPU, each time.
};

// For a new ledger, of a thread that was not there at @absent_at: count its life so far as well.
void polled_ledger_backdate(struct polled_ledger *ledger, int64_t absent_at);

// Returns whether the thread is still in the wait of the last peek.
bool polled_ledger_poll(struct polled_ledger *ledger, int64_t now, const struct schedstat *stat);

// Whether @stat could hide that the thread has been woken, and waits for a CPU.
bool polled_ledger_may_be_woken(const struct polled_ledger *ledger, const struct schedstat *stat);
void polled_ledger_wake(struct polled_ledger *ledger);

// A sample from perf.
void polled_ledger_sample(struct polled_ledger *ledger, int64_t time, const struct stack *stack);

/**
 * The thread is blocked in @stack. This follows a poll.
 *
 * @place tells calls apart, by their sp and pc. For a @torn peek @stack is a label, which gets the
 * time only if no whole peek was at the same place.
 */
void polled_ledger_peek(struct polled_ledger *ledger, const struct stack *stack, uint64_t place,
			bool torn);

/**
 * A stop of @pause, after a poll of the stopped thread. @stack is NULL if it is no sample.
 *
 * It stands for that many @ticks, and for an @overrun of CPU time that is known to be its own.
 */
void polled_ledger_stop(struct polled_ledger *ledger, const struct stack *stack, double ticks,
			int64_t overrun, int64_t pause);

// A stop has shown that the last @time on a run queue belongs under @stack.
void polled_ledger_queued(struct polled_ledger *ledger, const struct stack *stack, int64_t time);

// After a stop: the thread has not blocked of late, so what remains was taken by a hypervisor.
void polled_ledger_rule_out_waits(struct polled_ledger *ledger);

// The thread has ended at some moment between the last poll and @now.
void polled_ledger_vanish(struct polled_ledger *ledger, int64_t now);

// For how long it has surely been waiting for a CPU; or 0.
int64_t polled_ledger_starved(const struct polled_ledger *ledger);

void polled_ledger_flush(struct polled_ledger *ledger);
void polled_ledger_close(struct polled_ledger *ledger);
