// The part of a recording that finds stalls: it tells each thread's watch what the others have
// seen.
#pragma once

#include "sampler/record/recording.h"

void stalls_on_switch(struct recording *recording, struct recorded_thread *thread, int64_t time,
		      enum phase phase);

// @is_leaving if the sample is of a switch away from the CPU. @stack may be NULL.
void stalls_on_sample(struct recorded_thread *thread, int64_t time, const struct stack *stack,
		      bool is_leaving);

// For each reading of the thread's schedstat.
void stalls_on_reading(struct recording *recording, struct recorded_thread *thread, int64_t time,
		       const struct schedstat *stat);

// It was runnable at the last reading.
void stalls_on_running(struct recorded_thread *thread);

/**
 * The thread is in its latest wait at @time, with @stack.
 *
 * @has_resumed if it is known to have gone back to the wait in which we stopped it.
 */
void stalls_on_wait(struct recording *recording, struct recorded_thread *thread, int64_t time,
		    const struct stack *stack, bool has_resumed);

// We have stopped it. Say so before any record or reading that follows.
void stalls_on_stop(struct recorded_thread *thread, const struct stop *stop);

// Some of its switch records may have been lost.
void stalls_on_loss(struct recorded_thread *thread, int64_t time);

// After the tick's polls: see who holds the locks now, and how long woken threads were kept
// waiting. Returns when the polls should be repeated, or NEVER.
int64_t stalls_tick(struct recording *recording, int64_t drained_to);

// Before its ledger is flushed for a batch: add the thread's open stalls to the log.
void stalls_review(struct recording *recording, struct recorded_thread *thread, int64_t now);
