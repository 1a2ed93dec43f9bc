// What a futex is used for. This needs only memory, so it serves for cores too.
#pragma once

#include "sampler/wait/futex_call.h"

// Whether the system call @name, made by a function of @role, is a futex call or stands for one.
bool futex_is_called(const char *name, enum libc_role role);

// Fills in all but the system call and the owner's state. The owner's ID is the target's own.
void futex_describe(const struct futex_call *call, struct wait *wait);

// The kernel makes a waiter the owner of a priority-inheriting lock before its call returns.
static inline bool futex_is_handed_over(const struct wait *wait, pid_t waiter)
{
	return wait->inherits_priority && wait->owner == waiter;
}
