// What the views say about waits. Each text is the caller's to free.
#pragma once

#include "sampler/profile/snapshot.h"

#define NOTABLE_QUEUED_LOAD 0.1 // Of a thread's time.

// A thread that is in the wait of @stack now, and knows an owner; and that owner. NULL gives NULL.
const struct profile_thread *waiting_waiter(const struct stack *stack,
					    const struct profile_snapshot *snapshot);
const struct profile_thread *waiting_holder(const struct profile_thread *waiter,
					    const struct profile_snapshot *snapshot);

// A line of its own; NULL if there is nothing to say. @holder may be NULL.
char *waiting_describe(const struct wait *wait, const struct profile_thread *holder);

// For a column: what the thread waits for, or else its state.
char *waiting_state(const struct profile_thread *thread);

// NULL if there is none.
char *waiting_describe_deadlock(const struct profile_snapshot *snapshot);
