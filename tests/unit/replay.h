/*
 * Runs the recorder on a made-up machine, with no processes and no clock.
 *
 * A script says what each thread does when. The linker sends the recorder's calls for perf records,
 * for /proc and for the time to replay.c, which answers them from the script.
 */
#pragma once

#include "resolve/base/clock.h"
#include "sampler/record/batch.h"
#include "sampler/settings.h"

#define FIRST_PID 100 // It is there from the start, blocked in "idle", and is called "first".

enum act {
	ACT_THREAD, // Is started by @other, and waits for a CPU.
	ACT_PROCESS, // The same.
	ACT_RUN, // Gets a CPU.
	ACT_SAMPLE, // perf finds it in the function @text.
	ACT_LEAVE, // The same, as it is about to leave the CPU.
	ACT_PREEMPT,
	ACT_BLOCK, // In the function @text. "lock", "gil" and "fsync" wait for what they say.
	ACT_TAKE, // It becomes the holder of the one lock, or of the GIL.
	ACT_WRITE, // Its count of bytes transferred grows.
	ACT_WAKE, // It waits for a CPU from here on.
	ACT_EXEC, // Of the program @text.
	ACT_RENAME,
	ACT_EXIT,
	ACT_LINGER, // Exits, but stays in /proc, blocked in the kernel.
	ACT_OVERFLOW, // perf drops every record from here on,
	ACT_RECOVER, // up to here.
};

struct step {
	int64_t time; // Since the recording began.
	pid_t tid;
	enum act act;
	const char *text;
	pid_t other;
};

struct total {
	uint32_t thread;
	char stack[64]; // Folded, root first.
	struct weight weight;
	struct span span;
};

struct replayed_stall {
	struct batch_stall stall;
	char stack[64];
	pid_t owner;
};

struct replay {
	struct sampler_settings settings; // The period defaults to 10 ms.
	bool perf_refused, kernel_hidden, has_gil;
	int64_t gil_read_time; // A thread that runs meanwhile tears the peek.
	struct step *script; // A vector, in order of time.

	// What the batches said.
	struct thread_status *threads; // A vector: the last status of each.
	struct total *totals; // A vector.
	struct replayed_stall
		*stalls; // A vector: those that have ended, and those open at the end.
	struct recording_stats stats;
	bool has_switches; // The main timers reported them at the end.
	int64_t *ends; // A vector: each batch's time, within its period.
	unsigned epochs;
	size_t most_stacks; // In one of them.
	struct strings strings;
};

void replay_add(struct replay *replay, struct step step);
void replay_run(struct replay *replay, int64_t duration);

// The wall-clock time of @stack in processes called @program. NULL stands for any.
int64_t replay_time(const struct replay *replay, const char *program, const char *stack);

// The time of @stack that is placed within @span.
int64_t replay_time_within(const struct replay *replay, const char *stack, struct span span);

void replay_release(struct replay *replay);
