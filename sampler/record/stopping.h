// The part of a recording that uses ptrace: which stops are made, and how many.
#pragma once

#include "sampler/record/recording.h"

/**
 * Begin a tick that was @due by stopping the threads that have run of late, if they run now.
 *
 * If we stopped only those that a poll had just found running, the first microseconds after each
 * wait would never be sampled. Returns whether there are such threads.
 */
bool stopping_tick(struct recording *recording, int64_t due);

// We have slept since, until the tick's polls were @due.
void stopping_wake_again(struct recording *recording, int64_t due);

// Whether a stop has just found the thread runnable, so that it needs no poll.
bool stopping_has_polled(const struct recording *recording, const struct recorded_thread *thread);

// Queue a stop of a thread that is in @call, if capture_choose() and its budget allow one.
bool stopping_request(struct recording *recording, struct recorded_thread *thread,
		      const struct task_syscall *call, bool needs_stop);

// A poll has read @stat, which the thread's ledger has yet to see.
void stopping_note_counters(const struct recording *recording, struct recorded_thread *thread,
			    int64_t now, const struct schedstat *stat);

// A peek has found the thread in @call. @before are its counters from just before that.
void stopping_note_wait(const struct recording *recording, struct recorded_thread *thread,
			const struct task_syscall *call, const struct schedstat *before);

// The stack that a stop has found, if the thread is still in that @call; else NULL.
const struct stack *stopping_known_wait(const struct recorded_thread *thread,
					const struct task_syscall *call);

// Make the queued stops, and charge their stacks.
void stopping_run(struct recording *recording);
