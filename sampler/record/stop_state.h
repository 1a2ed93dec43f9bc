// What stopping.c keeps for each thread, for each process and for the recording.
#pragma once

#include "sampler/capture/tracer.h"
#include "sampler/record/stop_aim.h"
#include "sampler/record/stop_budget.h"

// A stack that took a stop. The stop made the thread run, but only to restart the same call.
struct stopped_wait {
	const struct stack *stack;
	uint64_t sp, pc;
	uint64_t waits; // How often it has blocked, once it is back in the call.
};

// The wait that a thread was last seen in.
struct seen_wait {
	enum {
		SEEN_NO_WAIT,
		SEEN_HARMLESS_WAIT,
		SEEN_HIDDEN_TIMEOUT
	} kind;
	struct schedstat stat; // In a wait with a hidden timeout.
};

struct thread_stops {
	struct stop_budget budget;
	struct stop_aim aim;
	int64_t running_at; // When it was last seen running, and in need of a stop.
	int64_t tick; // The latest that began with a stop of it, or would have but for the budget.
	enum {
		TURN_WITHHELD,
		TURN_MISSED,
		TURN_POLLED
	} turn; // What came of that.
	struct task_stat stat; // Before the latest stop in a wait.
	uint64_t waits_before; // How often it had blocked by then.
	struct stopped_wait wait;
	struct seen_wait seen_wait;
};

struct process_stops {
	struct stop *due; // A vector, for this tick.
	int64_t succeeded_at; // 0 if no stop has yet.
	unsigned refusals; // Since then.
	int64_t retry_at; // 0 unless refusals have lasted.
};

struct stopping {
	struct tracer *tracer;
	bool any_due; // Some process has stops to be made.
	int64_t tick; // When this one began.
	struct wakeup wakeup; // Our latest, for the tick or for its polls.
	bool is_contended; // The next tick has to ask whether a thread is waiting for a CPU.
	bool any_crowded, any_waits_briefly; // Of the threads that have had a turn in this tick.
	unsigned joining; // The threads whose CPUs we wanted to join in the last tick.
	int64_t followed_at; // When we last moved to a crowded CPU.
	uint64_t made, withheld; // Of all stops.
	struct aim_score score;
	const char *first_refusal; // The error of a recording that captures nothing.
	const char *lasting_refusal; // A warning, about the next.
	pid_t refusing_pid;
};
