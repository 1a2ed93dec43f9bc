/*
 * Finds out where a thread that perf follows has left the CPU, and how long it waited to get one.
 *
 * Switch records time each preemption. Where the kernel may be sampled, a thread that is preempted
 * much, or whose waits peeks may mix up, is also sampled as it leaves the CPU. The delay after a
 * wake-up shows only in schedstat.
 */
#pragma once

#include "sampler/record/recording.h"

// A switch record, before the ledger is told of it.
void run_queue_switch(struct recording *recording, struct recorded_thread *thread, int64_t time,
		      enum phase phase);

// The thread is about to leave the CPU in @stack.
void run_queue_sample(struct recording *recording, struct recorded_thread *thread,
		      const struct stack *stack);

// Start or adjust the sampling of its switches, if that is due.
void run_queue_apply(struct recording *recording, struct recorded_thread *thread, int64_t now);

// Before each batch: tell the ledger of delays after wake-ups, and stop sampling that is not
// needed.
void run_queue_review(struct recorded_thread *thread, int64_t now);

// Records of the thread may have been lost.
void run_queue_lose(struct recorded_thread *thread);
