// Captures threads with ptrace: seize, interrupt, copy, detach.
#pragma once

#include "sampler/capture/choice.h"
#include "sampler/capture/stack_copy.h"

enum stop_result {
	STOP_PENDING,
	STOP_CAPTURED,
	STOP_DECLINED, // It is in a call that the request does not allow us to disturb.
	STOP_GONE,
	STOP_REFUSED, // @code says why.
	STOP_TIMED_OUT,
};

struct stop {
	const struct task *task;
	const struct copy_plan *plan;
	unsigned allowed; // From capture_allowed_stops().
	int join_cpu; // Interrupt it from this CPU, which is its own; -1 for from anywhere.
	void *owner; // For the caller.

	enum stop_result result;
	int code;
	struct capture capture;
	uint8_t *buffer; // A vector, which the caller frees.
	struct task_syscall call; // What it was in just before.
	long left_syscall; // The call that the stop found it leaving, or -1.
	int64_t looked_at, interrupted_at;
	int64_t pause; // From the interrupt to the detach, less the time that it was slow to stop.
	struct schedstat before;
};

/**
 * Carry out @stops on the calling thread, which has SIGCHLD blocked, as all threads must.
 *
 * Returns false if some thread is still seized. Only the caller's exit can then free it.
 */
bool stops_perform(struct process *process, struct stop *stops, size_t count, int64_t deadline);
