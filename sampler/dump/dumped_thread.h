// A thread that is being dumped, and the choice of what to try next for it.
#pragma once

#include <pthread.h>

#include "sampler/capture/peek.h"
#include "sampler/capture/perf_ring.h"
#include "sampler/capture/stop.h"
#include "sampler/dump/snapshot.h"
#include "sampler/settings.h"
#include "sampler/target/cpu_quota.h"

#define MAX_DELAYS 40 // Of one thread's stop, by a round each.
#define MAX_STOPS 5 // Of one thread, as its copies grow.

enum next_step {
	NEXT_PEEK,
	NEXT_SHOT,
	NEXT_STOP,
	NEXT_NOTHING,
	NEXT_DROP
};

struct dumped_thread {
	struct thread_snapshot *thread;
	struct task task;
	struct task_stat stat;
	struct schedstat first_counters; // If it was runnable when the dump began.
	struct task_syscall call; // That goes with the thread's trace.
	struct frame *kernel_frames; // A vector, from the last peek or sample.
	struct copy_plan plan;
	enum next_step next;
	unsigned shots_retaken; // After a gap in its stack was filled, or its code had changed.
	bool shot_failed, stop_timed_out;
	bool skips_shot; // It goes straight to a stop, and gets a shot only if that fails.
	bool is_captured; // Since this was last cleared.
	unsigned stops;
	unsigned delays, refusals;
	int64_t ran_before_shot; // Its CPU time when its shot was armed.
	int64_t ran_before; // Its CPU time when its stop was first delayed.
	struct perf_ring ring;
};

// From when the first runnable thread was seen; all zero if there is none.
struct runnable_watch {
	int64_t began_at, own_cpu;
	struct cpu_quota quota;
};

struct gathering {
	struct process *process;
	const struct sampler_settings *settings;
	int64_t deadline;
	pthread_mutex_t *lock;
	struct snapshot *snapshot;
	struct dumped_thread *threads; // A vector.
	struct wait_reader *waits;
	struct kernel_symbols *kernel_symbols;
	struct runnable_watch runnable;
	struct peek peek;
	struct trace trace;
	struct error *perf_refusal, *access_refusal;
	int delay; // Milliseconds, before the next round.
};

void dumped_thread_give_up(struct gathering *gathering, struct dumped_thread *dumped,
			   const char *obstacle);
void dumped_thread_refuse(struct gathering *gathering, struct dumped_thread *dumped, int code);
void dumped_thread_lose(struct gathering *gathering, struct dumped_thread *dumped);

// Keep the gathering's trace for the thread, unless it has a better one. @call may be NULL.
void dumped_thread_keep_trace(struct gathering *gathering, struct dumped_thread *dumped,
			      enum capture_method method, const struct task_syscall *call);

// What capture_choose() makes of the thread in @call.
enum capture_method dumped_thread_choose(const struct gathering *gathering,
					 const struct dumped_thread *dumped,
					 const struct task_syscall *call, bool needs_stop);

// Whether a stop is still to be tried for --locals: only that gives all registers, together with
// what they point to.
bool dumped_thread_wants_values(const struct gathering *gathering,
				const struct dumped_thread *dumped);

void dumped_thread_plan_for_running(struct gathering *gathering, struct dumped_thread *dumped);
