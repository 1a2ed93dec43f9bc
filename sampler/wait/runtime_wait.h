// Puts a wait on a futex in the terms of the process's own language.
#pragma once

#include "resolve/unwind/trace.h"
#include "sampler/wait/wait_data.h"

// Call it after futex_describe(). The owner's ID is the target's own, as there.
void wait_apply_runtime(struct wait *wait, struct space *space, pid_t tid, uint64_t futex,
			const struct trace *trace);
