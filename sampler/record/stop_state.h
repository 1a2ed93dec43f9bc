// What stopping.c keeps for each thread, for each process and for the recording.
#pragma once

#include "sampler/capture/tracer.h"

// A stack that took a stop. The stop made the thread run, but only to restart the same call.
struct stopped_wait {
	const struct stack *stack;
	uint64_t sp, pc;
	uint64_t waits; // How often it has blocked, once it is back in the call.
};

// Keeps the pauses of a thread to a fixed part of its time.
struct stop_budget {
	int64_t balance, updated_at;
	int64_t stopped_at, last_pause;
	int64_t usual_pause; // The shorter of the last two.
	int64_t spared_until, spared_for; // After a stop that may have cut its I/O short.
};

struct thread_stops {
	struct stop_budget budget;
	struct stopped_wait wait;
	uint64_t waits_before, waits_after; // How often it had blocked, around its last stop.
	unsigned since_syscall; // Stops since one found it leaving a system call.
	struct task_stat stat; // As of a recent stop.
};

struct process_stops {
	struct stop *due; // A vector, for this tick.
	int64_t succeeded_at; // 0 if no stop has yet.
	unsigned refusals; // Since then.
	int64_t retry_at; // 0 unless refusals have lasted.
};

struct stopping {
	struct tracer *tracer;
	uint64_t wanted, withheld; // Of all stops.
	uint64_t running, at_syscalls; // Stops of running threads.
	int64_t user_time, system_time; // Of the same threads, by the kernel's count.
	const char *first_refusal; // The error of a recording that captures nothing.
	const char *lasting_refusal; // A warning, about the next.
	pid_t refusing_pid;
};
