// Captures threads with ptrace: seize, interrupt, copy, detach.
#pragma once

#include "resolve/values/memory_copy.h"
#include "sampler/capture/choice.h"
#include "sampler/capture/scheduling.h"
#include "sampler/capture/stack_copy.h"

enum stop_result {
	STOP_PENDING,
	STOP_CAPTURED,
	STOP_DECLINED, // It is in a call that the request does not allow us to disturb.
	STOP_QUEUED, // It is runnable, but lacks the CPU or the CPU time that the request asks for.
	STOP_GONE,
	STOP_REFUSED, // @code says why.
	STOP_TIMED_OUT,
};

#define JOIN_LEAD (150 * MICROSECOND) // From the move to its CPU to the stop, on average.
#define INTERRUPTED_WITHIN (150 * MILLISECOND) // See stops_perform().

struct stop {
	const struct task *task;
	const struct copy_plan *plan;
	unsigned allowed; // From capture_allowed_stops().
	bool join; // Interrupt it from its own CPU, unless it is real-time. Cleared if that fails.
	const struct task_stat *stat; // A recent one.
	struct queue_watch *queue; // NULL to stop it even if it waits for a CPU.
	const struct schedstat *in_wait; // Unless NULL, it must have left that wait; see woken.h.
	void *owner; // For the caller.

	enum stop_result result;
	int code;
	struct capture capture;
	uint8_t *buffer; // A vector.
	struct runtime_stack runtime_stack;
	struct memory_copy pointees;
	struct task_syscall call; // What it was in just before.
	enum run_place place; // If it was running then, and there is a @queue.
	long left_syscall; // The call that the stop found it leaving, or -1.
	bool may_have_shortened; // That call is a transfer, which a stop can cut short.
	struct wakeup wakeup; // Ours, before the stop.
	int64_t looked_at, interrupted_at, held_at;
	int64_t pause; // From the interrupt to the detach, less the time that it was slow to stop.
	struct schedstat before, held;
};

void stop_release(struct stop *stop);

/**
 * Carry out @stops on the calling thread, which has SIGCHLD blocked, as all threads must.
 *
 * Those that join should come last, since each of them sleeps. The wait for the last one has no
 * timeout, so another thread must interrupt it with a signal within INTERRUPTED_WITHIN.
 * Returns false if some thread is still seized. Only the caller's exit can then free it.
 */
bool stops_perform(struct process *process, struct stop *stops, size_t count, struct wakeup wakeup,
		   int64_t deadline);
