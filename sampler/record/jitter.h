/*
 * Keeps perf's timers from falling into step with periodic work, by changing their periods at
 * random. The kernel cannot change a timer that was inherited, so a busy thread gets its own.
 */
#pragma once

#include "sampler/record/recording.h"

// A random period near the recording's.
int64_t jitter_period(struct recording *recording);

// The CPU time that a sample from a main or own timer stands for; 0 if it is to be ignored.
int64_t jitter_weigh(struct recording *recording, struct recorded_thread *thread,
		     const struct perf_record *sample);

// Give @thread its own timer, if it has none and there are descriptors for one.
void jitter_give_timer(struct recording *recording, struct recorded_thread *thread);

// Change the periods that are due. Records have been read up to @now.
void jitter_apply(struct recording *recording, struct recorded_thread *thread, int64_t now);

// Take back the timer of a thread that has been idle for long.
void jitter_review(const struct recording *recording, struct recorded_thread *thread, int64_t now);
