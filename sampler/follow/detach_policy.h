/*
 * Detaches before what cannot be done under a tracer: being traced by another, LeakSanitizer's
 * check, and gaining the privileges of a set-uid program.
 *
 * Only a stop at the system call shows these in time. While looking for crashes there are such
 * stops only for a process's first calls after a fork, and for a program with a sanitizer.
 */
#pragma once

#include "sampler/follow/call_stop.h"

// Enough for a shell, make or a debugger to get from its fork to its exec.
#define CALLS_AFTER_FORK 100

// At the entry to a call. It may mark a process as leaving, and its threads as parting.
void detach_policy_note_call(struct attachment *attachment, struct followed_thread *tracee,
			     const struct call_stop *stop);

// On attaching to a running program, or if @saw_exec, after an exec that may have cost it
// privileges.
void detach_policy_note_program(const struct attachment *attachment,
				struct followed_process *followed, bool saw_exec);
