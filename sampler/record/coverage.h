/*
 * Which threads perf follows. That takes a descriptor for each CPU, which the thread's later
 * descendants share. Where there are too few for all, they go to the threads that run.
 */
#pragma once

#include "sampler/record/recording.h"

// Cover the threads of a new stream. Returns 0 if any is covered, or else an errno.
int coverage_begin(struct recording *recording);

// Events that are open follow @thread from @time on; or for 0, from now.
void coverage_begin_thread(struct recording *recording, struct recorded_thread *thread,
			   int64_t time);

// For a thread that has been seen running. False if perf cannot follow it.
bool coverage_add(struct recording *recording, struct recorded_thread *thread);

// After a drain: take back the descriptors of threads that have ended, and of idle ones if needed.
void coverage_review(struct recording *recording, int64_t now);

// The stream has been closed.
void coverage_release(struct coverage *coverage);
