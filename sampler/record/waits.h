// The part of a recording that says what blocked threads wait for, and finds deadlocks.
#pragma once

#include "sampler/record/recording.h"

// Set the thread's @wait from the recording's peek and, if @unwound, its trace.
void waits_note(struct recording *recording, struct recorded_thread *thread, bool unwound);

// Read the owners of locks again, since they change while a waiter sleeps, and mark the cycles.
void waits_check(struct recording *recording, int64_t now);

// Peek at the thread again, and describe its wait. False if it is not blocked.
bool waits_describe_anew(struct recording *recording, struct recorded_thread *thread,
			 struct wait *ret);
