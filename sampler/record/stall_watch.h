/*
 * Finds one thread's stalls. It takes no part in the shares.
 *
 * With switch records it is told of each switch, in order of time, and lengths are exact. Without
 * them it goes by readings of schedstat, and puts each change between two of those.
 */
#pragma once

#include "sampler/record/account.h"
#include "sampler/record/busy_stretch.h"
#include "sampler/record/wait_stall.h"

#define RESUMING_CPU (500 * MICROSECOND) // A thread that only goes back to its wait needs less.

// Shared by all watches of a recording.
struct stall_watching {
	struct stall_log log;
	struct accounting *accounting;
	bool has_switches; // For the threads that perf follows.
	int64_t gil_interval; // After this long, a thread that waits for the GIL wakes, and asks
			      // again.
};

// Switch records do not show a wake-up, but schedstat counts the time from there to the CPU.
struct wake_delays {
	int64_t read_at, ready; // The last reading; none if the time is 0.
	int64_t preempted, blocked; // In the phases that have ended since.
	int64_t most_delayed; // How much of those waits could have been for a CPU.
	struct span longest_wait; // Of them, from when it was last seen blocked; or all zeros.
	int64_t wait_start; // Of the same, or the reading if that is later.
	const struct stack *wait_stack; // Of the same, or NULL.
	bool was_stall; // It is reported with its delay, as for a lock.
};

// All zeros is a closed one.
struct stall_watch {
	struct stall_watching *watching;
	uint32_t thread;
	bool is_exact;
	enum phase phase;
	int64_t since; // The start of that phase, or the last reading of one that is not exact.
	int64_t stopped_at; // When we interrupted it, until it is seen to have stopped.
	int64_t runnable_after; // It was found runnable between then and @stopped_at; or 0.

	struct wait_sighting sighting; // It is ahead of the switch records.
	struct wait_stall wait;
	bool has_woken; // @wait is over, unless the thread goes straight back to it.
	int64_t cpu_since_wait;
	const struct stack *idle_stack; // NULL unless the last wait that was seen was an idle one.

	struct busy_stretch stretch;
	struct busy_habit habit;
	const struct stack *running_stack; // The latest sample since it last blocked, or NULL.

	union {
		struct {
			bool is_held; // By our stop.
			bool was_held; // Just before its present wait.
			int64_t seen_at; // In the present wait; or 0.
			int64_t timeouts_since; // Its waits from then on could all be for the GIL.
			int64_t detained; // Off its CPU, while its next timeout may have been
					  // running.
			int64_t gil_seen_at;
			uint64_t handovers; // Of the GIL, at that time.
			bool in_convoy; // It was changing hands often then.
			int64_t retries_since,
				last_retry; // The same for a monitor, and its timeout.
			int64_t slept_at, woke_at; // The start and end of its last wait.
			const struct stack *left_stack; // As it left the CPU, or NULL.
			struct wake_delays delays;
		} exact;
		struct {
			struct schedstat stat; // No slices before the first reading.
			int64_t blocked_from; // A wait that is seen now has begun about then.
			int64_t gil_from; // The same for the GIL, from before a peek that was
					  // repeated.
			bool was_quiet; // It woke in the last interval, but hardly ran.
			bool is_running; // At the last reading.
			int64_t lead; // A stretch that is seen now has lasted about this long.
			uint64_t waits; // How often it had blocked, if there is a stretch.
			bool stretch_has_lasted; // Through a whole interval.
			unsigned quick_stretches; // In the last interval, if it is now idle.
			int64_t quick_cpu;
		} polled;
	};
};

void stall_watch_open(struct stall_watch *watch, struct stall_watching *watching, uint32_t thread,
		      int64_t now, bool is_exact);

// Report a wait that has ended but for the thread's going back to it, and close the watch.
void stall_watch_close(struct stall_watch *watch);

// The calls below are for an open watch.

// Apply a sighting, once the switch records up to its time have been. Returns whether it is of
// another wait than the last one.
bool stall_watch_see(struct stall_watch *watch, const struct wait_sighting *sighting,
		     int64_t start);

// perf or a stop has found the thread running in @stack at @time.
void stall_watch_sample(struct stall_watch *watch, int64_t time, const struct stack *stack);

// For the two ways of feeding it.

void stall_watch_end_wait(struct stall_watch *watch);

// Its @cpu is up to date. It is reported if it is a stall.
void stall_watch_judge_stretch(struct stall_watch *watch, int64_t end, bool is_open);
void stall_watch_end_stretch(struct stall_watch *watch, int64_t end);

// @left is where the thread left the CPU, if that is known.
void stall_watch_report_queued(struct stall_watch *watch, struct span span,
			       const struct stack *left, bool is_open);
