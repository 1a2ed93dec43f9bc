// Estimates how much time frequent waits have put in the wrong function. See docs/sampling.md.
#pragma once

#include "resolve/base/clock.h"
#include "sampler/record/sleep_skew.h"
#include "sampler/target/task.h"

// For each wait, as measured in a virtual machine.
#define BLIND_TIME (7 * MICROSECOND / 4)
#define MIXED_UP_TIME (30 * MICROSECOND) // If we share the thread's CPU.

// Of a recording so far. Zero-initialise it.
struct wait_errors {
	int64_t blind; // CPU time around waits, which samples give to other code.
	int64_t outrun; // The same for the start of each run, which stops from another CPU miss.
	int64_t mixed_up; // Between the sleeps of a thread and its other waits.
	int64_t skewed; // Between its sleeps of different lengths.
};

// Of one thread. Zero-initialise it.
struct wait_count {
	int64_t unjudged; // Waits that may yet turn out to be of both kinds.
	uint64_t sleep_peeks, other_peeks;
	uint64_t long_timeouts; // A bit for each place where one was seen, by a hash of that.
	unsigned cpu_checks, shared_cpu_checks; // Of its latest sleeps; and those on our CPU.
	struct sleep_skew skew;
	int64_t unjudged_time; // Blocked, before the lengths of its sleeps were known.
	bool may_mix; // Its latest wait.
};

// Whether the thread has both sleeps and other waits, of which peeks may favour one kind.
bool wait_count_is_mixed(const struct wait_count *count);

// The thread has had that many more @waits. They @may_mix if only peeks tell them apart.
void wait_errors_count(struct wait_errors *errors, struct wait_count *count, int64_t waits,
		       bool may_mix);

// The thread has been blocked for this much more @time, which only peeks divide up.
void wait_errors_count_skew(struct wait_errors *errors, struct wait_count *count, int64_t time);

// A stop that stands for this @time was outrun, as its verdict says.
void wait_errors_count_outrun(struct wait_errors *errors, int64_t time);

// A peek has found @task in a sleep of about that @length. @stack may be NULL.
void wait_count_sleep(struct wait_count *count, const struct task *task, const struct stack *stack,
		      int64_t length);

// The wait at @place is no sleep, though near the end of its timeout it looks like one.
void wait_count_long_timeout(struct wait_count *count, uint64_t place);
bool wait_count_has_long_timeout(const struct wait_count *count, uint64_t place);
