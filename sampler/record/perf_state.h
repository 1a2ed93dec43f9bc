// What the parts of a recording that perf drives keep, for each thread and for the recording.
#pragma once

#include "sampler/capture/kernel.h"
#include "sampler/capture/perf_stream.h"

// Owned by jitter.c.
struct thread_jitter {
	struct perf_set *timer; // Its own, in place of an inherited one; or NULL.
	unsigned inherited_samples;
	int64_t counted_from;
	int64_t sampled_at; // By a timer whose period we can change.
	unsigned samples; // Since the last change.
	int64_t dropped; // The part of a period that was cut off then.
	int64_t lag; // Behind the rate that was asked for.
	struct sample_origin due; // The timer to change next, if it has a set.
};

// Owned by short_lives.c.
struct thread_life {
	bool is_new; // It began during the recording.
	int64_t period; // That it was sampled with from the start.
	uint64_t timer; // The number of the fast timer that it has or had.
	unsigned samples; // From fast timers, as are the next two.
	int64_t sampled_time, sampled_at;
	int64_t rest_until, next_rest; // It gets no fast timer for a while after a wasted one.
};

// Owned by run_queue.c.
struct thread_queueing {
	struct perf_set *set; // Samples it as it leaves the CPU; or NULL.
	int64_t window_start, at_stake; // The time since then that such samples would place.
	bool refused; // It could not have a set in this window.
	int64_t left_at; // When it last left a CPU.
	int64_t switches, samples, cpu_time; // Since the stride was chosen, and its CPU time then.
	int64_t explained; // How much of schedstat's time on a run queue is accounted for.
	int64_t reviewed_at;
	bool woke, lost; // Since schedstat was read.
};

struct kernel_use {
	int64_t system_time;
	uint64_t transferred; // Bytes.
};

// Owned by kernel_time.c.
struct thread_kernel_time {
	bool uses_stops;
	int64_t begun_at, cpu_before; // The start of a window, and the thread's CPU time then.
	int64_t sampled; // What perf's samples have stood for since.
	int64_t hidden_before; // What they had missed when /proc was last read; 0 if it was not.
	struct kernel_use use; // At the window's first reading.
};

// Owned by switch_limit.c.
struct thread_switches {
	struct perf_set *set; // Its own, while the main timers report no switches; or NULL.
	uint64_t slices; // At the last review, if it was polled then.
	int64_t seen_at; // When it was last known to have switched.
};

struct thread_perf {
	int64_t covered_at; // Since when perf follows it; 0 if it does not.
	struct cover *cover; // The events that do so.
	uint64_t asleep_slices; // At its last peek, or when perf began to follow it.
	unsigned samples, shortfalls; // Recent samples, and those whose stack copy was too small.
	int64_t gaps_filled_at; // When the untouched pages of its stack were last mapped.
	bool falls_short; // perf misses so much of it that stops sample it instead.
	bool in_exec; // Its registers may be the old program's.
	int64_t cpu_time, running_since; // By switch records, or else by samples.
	bool needs_attention; // It is in the recording's vector of those.
	int64_t unchecked_loss; // It was asleep before records were lost at this time; or 0.
	struct thread_switches switches;
	struct thread_jitter jitter;
	struct thread_life life;
	struct thread_queueing queueing;
	struct thread_kernel_time kernel_time;
};

struct fast_timer {
	uint64_t number;
	struct perf_set *set;
	pid_t owner;
	bool small_copy;
	int64_t period; // That the next child will inherit.
	int64_t balance; // How much more of the owner's own time it may sample.
	int64_t used_at;
	pid_t youngest, outgrown_by; // Descendants that were seen since the last drain, or 0.
};

// Owned by short_lives.c.
struct short_lives {
	struct fast_timer *timers; // A vector.
	uint64_t last_number;
	struct birth {
		pid_t parent, child;
	} * births; // A vector of those that had no fast timer, since the last drain.
	int64_t mean_life; // In CPU time; 0 until one has ended.
	bool stacks_are_deep; // Too deep for a small copy.
	int64_t load_from, sampled_time; // CPU time under fast timers since then.
	int64_t least_period; // That keeps such a load within our limit.
};

#define MAX_PERF_FDS 131072

// Owned by coverage.c.
struct coverage {
	struct cover **covers; // A vector.
	bool starved; // A running thread has found no room since the last review.
};

// Owned by switch_limit.c.
struct switch_limit {
	uint64_t recorded; // Switches since the last review.
	int64_t exceeded_at, calm_needed;
};

// Owned by events.c.
struct perf_state {
	struct perf_stream *stream; // NULL if perf is refused or not wanted.
	const char *refusal;
	bool on_cpus; // The main timers belong to the CPUs, and so cover every thread.
	bool with_switches; // From the main timers.
	bool awaits_exec; // Of a launched program.
	bool short_copy; // Of the stack, since the rings have overflowed with a full one.
	uint64_t lost_before; // At the last batch.
	unsigned lossy_batches;
	size_t fd_limit; // For main timers.
	struct coverage coverage;
	struct switch_limit switch_limit;
	int64_t blocked_at; // When switch records last showed a thread blocking.
	bool resync_due; // For some process.
	struct kernel_symbols kernel_symbols;
	pid_t *attention; // A vector of threads whose events may need changing after this drain.
	struct short_lives short_lives;
};
