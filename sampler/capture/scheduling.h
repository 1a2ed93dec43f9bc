// When and where our own sampling thread runs, and whom it takes the CPU from.
#pragma once

#include <sched.h>

#include "sampler/target/task.h"

// The end of a sleep of ours.
struct wakeup {
	int64_t due, at;
	int64_t switched_at; // By the scheduler's clock of this CPU; 0 if it was not read.
};

// The CPUs that the calling thread had before it was pinned. Zero-initialise it.
struct pinning {
	bool pinned;
	cpu_set_t before;
};

// Have the calling thread woken on time and run at once, as far as that takes no privileges.
void scheduling_be_punctual(void);

// Call it first thing after a sleep that was to end at @due. Reading the switch takes a file.
struct wakeup scheduling_note_wakeup(int64_t due, bool with_switch);

// Move to @cpu, and stay there until scheduling_unpin(). False if we were told to keep off it.
bool scheduling_pin(struct pinning *pinning, int cpu);
void scheduling_unpin(struct pinning *pinning);

// Where a runnable thread is.
enum run_place {
	RUN_PLACE_UNKNOWN,
	RUN_PLACE_CPU,
	RUN_PLACE_DISPLACED, // Our wake-up took its CPU.
	RUN_PLACE_QUEUE, // It waits for a CPU for another reason.
};

// What is kept of a thread between two calls of scheduling_locate(). Zero-initialise it.
struct queue_watch {
	int64_t uncounted; // Arrivals on a CPU that the kernel has missed.
	int64_t queued_at; // When the latest call found it queued; else 0.
	struct schedstat stat; // As of then.
};

// @stat is fresh.
enum run_place scheduling_locate(struct queue_watch *watch, const struct task *task,
				 const struct schedstat *stat, const struct wakeup *wakeup);

// Whether it was on the queue a moment ago, and has not run since.
bool scheduling_is_still_queued(const struct queue_watch *watch, const struct schedstat *stat);
