// The timeouts of blocked calls, from their arguments and the target's memory.
#pragma once

#include "sampler/target/process.h"
#include "sampler/target/task.h"

// The timespec at @address, in the layout that the system call @name takes; or NEVER.
int64_t timeout_read(const struct process *process, const char *name, uint64_t address);

// Whether @call has a timeout that is finer than milliseconds.
bool timeout_is_given(const struct process *process, const struct task_syscall *call);

/**
 * About how long the timeout of @call is, which was under way at @time.
 *
 * NEVER if none is given, or if it cannot be known.
 */
int64_t timeout_length(const struct process *process, const struct task_syscall *call,
		       int64_t time);
