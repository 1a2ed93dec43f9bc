// The part of a recording that uses ptrace: which stops are made, and how many.
#pragma once

#include "sampler/record/recording.h"

// Queue a stop of a thread that is in @call, if capture_choose() wants one and it is within its
// ration.
bool stopping_request(struct recording *recording, struct recorded_thread *thread,
		      const struct task_syscall *call, bool needs_stop);

// The stack that a stop has found, if the thread is still in that @call; else NULL.
const struct stack *stopping_known_wait(const struct recorded_thread *thread,
					const struct task_syscall *call);

// Make the queued stops, and charge their stacks.
void stopping_run(struct recording *recording);

// Whether the stops so far have landed at system calls more than the time spent in them explains.
bool stopping_is_biased(const struct stopping *stopping);
