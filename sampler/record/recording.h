// The state of a recording, by the part that owns it. All of it belongs to the sampling thread.
#pragma once

#include "sampler/capture/peek.h"
#include "sampler/record/bias.h"
#include "sampler/record/encoder.h"
#include "sampler/record/period_state.h"
#include "sampler/record/process_table.h"
#include "sampler/record/throttling.h"
#include "sampler/settings.h"
#include "sampler/target/descendants.h"

// Owned by discovery.c.
struct discovery_state {
	struct descendants descendants;
	struct pacer searches;
	size_t resync_turns; // Owned by scanning.c: until it has seen every process that needs one.
};

// Owned by admission.c.
struct admission {
	struct process_scope scope;
	ino_t inode; // Of its cgroup.
	pid_t own_pid;
	struct outsider *outsiders; // A hash map by ID.
	size_t refused; // Among those.
	uint64_t round;
	struct pacer listings;
};

// Owned by waits.c.
struct waits_state {
	struct wait_reader *reader; // NULL unless waits are asked for.
	struct pacer checks;
};

// Owned by stall_finding.c.
struct stalls_state {
	struct stall_watching watching;
	pid_t *attention; // A vector of the threads to look at in each tick.
	struct pacer looks; // At the holders of locks.
};

struct recording {
	struct sampler_settings settings;
	struct process_table processes;
	struct thread_table table;
	unsigned short random_state[3];

	// What the next batch is made of.
	struct stacks stacks;
	struct accounting accounting;
	struct recording_stats stats;
	struct encoder encoder;
	struct periods periods;
	struct bias bias;
	struct throttling throttling;
	bool peek_refused; // By some process.

	// For one capture at a time.
	struct peek peek;
	struct trace trace;
	struct frame *kernel_frames; // A vector.

	struct perf_state perf;
	struct discovery_state discovery;
	struct admission admission;
	struct hang *hangs; // A vector, owned by hangs.c.
	struct {
		struct pacer pacer;
		bool has_caught_up; // Each thread has had a first look since the ledgers were
				    // opened.
	} visits; // Owned by polling.c.
	int64_t varied_until; // Owned by peeking.c. Each change of a thread's wait puts it later.
	struct waits_state waits;
	struct stalls_state stalls;
	struct stopping stopping;
	struct {
		struct pacer names, tasks;
		struct task_summary *counted; // A vector, of the count that is under way.
		int64_t next_count_at;
	} runtimes;
	size_t status_round; // Owned by statuses.c.
};

static inline bool recording_follows_children(const struct recording *recording)
{
	return recording->settings.children || recording->settings.all;
}

// Whether a new ledger of @thread has to be polled.
static inline bool recording_polls(const struct recording *recording,
				   const struct recorded_thread *thread)
{
	return !thread->perf.covered_at || thread->perf.falls_short ||
	       !(recording->perf.with_switches || thread->perf.switches.set);
}

static inline int64_t recording_random(struct recording *recording, int64_t least, int64_t most)
{
	return least + (int64_t)(erand48(recording->random_state) * (double)(most - least + 1));
}

// Have the events of @thread looked at, once the records up to now have been read.
static inline void recording_attend(struct recording *recording, struct recorded_thread *thread)
{
	if (!thread->perf.needs_attention)
		arrput(recording->perf.attention, thread->task.tid);
	thread->perf.needs_attention = true;
}

// perf may not have reported all that @process has mapped and started.
static inline void recording_request_resync(struct recording *recording,
					    struct recorded_process *process)
{
	process->resync_due = recording->perf.resync_due = true;
}

// Takes @error.
static inline const char *recording_keep_message(struct recording *recording, struct error *error)
{
	const char *text = strings_add(catalog_strings(recording->stacks.catalog), error->message);
	error_destroy(error);
	return text;
}

// Keep the first reason why the profile is worse than it could be. Takes @error.
static inline void recording_warn(struct recording *recording, struct error *error)
{
	if (recording->stats.warning)
		error_destroy(error);
	else
		recording->stats.warning = recording_keep_message(recording, error);
}
