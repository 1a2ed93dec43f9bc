// The threads that we trace. All of this belongs to one thread, whose exit lets go of them.
#pragma once

#include <signal.h>

#include "resolve/base/containers.h"
#include "sampler/capture/event.h"
#include "sampler/follow/request.h"

#define WATCH_FOREVER UINT32_MAX

struct followed_process {
	pid_t pid;
	int tasks_fd;
	unsigned thread_count;
	struct process *process; // NULL until it is needed, and again after an exec.
	struct error *refusal; // Why it cannot be opened.
	uint32_t calls_to_watch; // See detach_policy.h.
	bool before_exec; // It is still a copy of livestack.
	bool leaving; // Each thread is detached at its next stop.
	UT_hash_handle hh;
};

// Where a system call is made from, and with what.
struct call_origin {
	uint64_t pc, sp;
	uint64_t arguments[SYSCALL_ARGUMENTS];
};

struct open_call {
	struct finding *finding; // NULL if there is none.
	struct call_origin origin;
	bool in_handler; // It was interrupted, and the thread has not come back to it.
};

// A wait that we have restarted, and that has yet to end.
struct restarted_wait {
	int64_t since; // 0 if there is none.
	long number;
	bool given_up; // Its EINTR is to get through, however many more stops there are.
};

// A signal that dumps core, and the instruction at which it arrived.
struct fault {
	siginfo_t info;
	uint64_t pc, sp;
	bool unseen; // Only the number of the signal is known.
};

struct followed_thread {
	pid_t tid;
	struct followed_process *owner;
	bool stop_expected; // It is new, or it will stop as it enters a call.
	bool just_seized, in_call, in_sigreturn;
	bool repair_due; // An interrupt of ours is on its way, and may have caused an EINTR.
	struct open_call call, interrupted_call;
	struct restarted_wait restarted;
	struct fault handled_fault; // The last one. Its signal is 0 if there was none.
	UT_hash_handle hh;
};

struct attachment {
	const struct follow_request *request;
	struct followed_process *processes;
	struct followed_thread *tracees;
	pid_t *turns; // A vector of threads to ask before any other.
	size_t events_since_turns;
	pid_t *parting; // A vector of threads that have been interrupted in order to be let go.
	pid_t doomed; // A stopped thread of a process that has just crashed, or 0.
	bool missed_crash; // Of a child that is not followed. It has been reported.
	bool calls_unreadable; // The kernel is older than 5.3.
	bool ending; // Threads are resumed so that they make no more stops at system calls.
};

// Seize every thread of @pid, and interrupt it.
struct error *attachment_seize(struct attachment *attachment, pid_t pid);
void attachment_note_first_stop(const struct attachment *attachment,
				struct followed_thread *tracee);
void attachment_release(struct attachment *attachment);

struct followed_process *attachment_find_process(const struct attachment *attachment, pid_t pid);
struct followed_thread *attachment_find(const struct attachment *attachment, pid_t tid);

// The same, but it adds a thread that the kernel has attached for us. NULL if that has gone.
struct followed_thread *attachment_adopt(struct attachment *attachment, pid_t tid);
void attachment_forget(struct attachment *attachment, struct followed_thread *tracee);

// These do not wait, and an event stays until its thread is resumed or reaped.
bool attachment_next_event(struct attachment *attachment, struct event *ret);
bool attachment_event_of(pid_t tid, struct event *ret);

// Whether it waits for us, other than on its way out.
bool attachment_is_stopped(pid_t tid);

// Wait until a thread that was interrupted at the time @since has stopped, or is not going to.
void attachment_await_stop(const struct attachment *attachment, struct task task, int64_t since);

// NULL, with @followed->refusal set, if it cannot be read.
struct process *followed_open(const struct attachment *attachment,
			      struct followed_process *followed);
void followed_close(struct followed_process *followed);

static inline struct task followed_thread_task(const struct followed_thread *tracee)
{
	return task_at(tracee->owner->tasks_fd, tracee->tid);
}
