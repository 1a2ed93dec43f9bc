// What a ptrace stop would do to the system call that a thread is in.
#pragma once

#include "sampler/target/task.h"

#define LARGE_TRANSFER (64 << 10) // More than a pipe holds.

enum stop_effect {
	EFFECT_NONE, // The kernel restarts the call, and keeps its deadline.
	EFFECT_REPAIRED, // It fails with EINTR, which we turn into a restart.
	EFFECT_TIMEOUT_RESTARTS, // The same, but any timeout then starts again in full.
	EFFECT_FAILS, // It fails with EINTR, on an architecture where that cannot be undone.
	EFFECT_VISIBLE, // It may return early or short, or nothing is known of it.
};

enum timeout_form {
	TIMEOUT_HIDDEN, // Any that there is cannot be read, such as a socket's.
	TIMEOUT_NEVER,
	TIMEOUT_MILLISECONDS, // Endless if negative.
	TIMEOUT_TIMESPEC, // Endless if NULL.
	TIMEOUT_TIMESPEC64,
};

struct call_timeout {
	enum timeout_form form;
	unsigned argument;
	int error; // What the call gives when it times out.
};

// Of a call that a stop makes fail with EINTR.
struct call_timeout restart_timeout(const struct arch *arch, long number);

// Whether that timeout is endless when its argument has this @value.
bool timeout_is_endless(struct call_timeout timeout, uint64_t value);

enum stop_effect restart_effect(const struct arch *arch, const struct task *task,
				const struct task_syscall *call);

// Whether a stop can fail @call with EINTR even after its timeout has woken the thread.
bool restart_hides_timeout(const struct arch *arch, const struct task *task,
			   const struct task_syscall *call);

// Whether the call has done nothing when it fails with EINTR, so that it can be made again.
bool restart_is_safe(const struct arch *arch, long number);

// Whether a stop that found a running thread leaving call @number may well have cut that short.
bool restart_may_have_shortened(const struct arch *arch, const struct task *task, long number,
				const struct regs *regs);
