// The state that the parts of a recorder share. All of it belongs to the sampling thread.
#pragma once

#include "sampler/capture/kernel.h"
#include "sampler/capture/peek.h"
#include "sampler/capture/perf_stream.h"
#include "sampler/record/encoder.h"
#include "sampler/record/thread_table.h"
#include "sampler/settings.h"
#include "sampler/target/descendants.h"

struct recording {
	struct unwinder *unwinder;
	struct sampler_settings settings;
	struct stacks stacks;
	struct encoder encoder;
	struct accounting accounting;
	struct thread_table table;
	struct recording_stats stats;
	struct trace trace;
	int64_t waits_seen_at; // When a thread last blocked, as far as switch records show.

	struct recorded_process *processes; // A hash map by ID, oldest first.
	size_t process_limit;
	pid_t first_pid;
	struct recorded_process *next_to_list;
	struct descendants descendants;
	struct pacer searches;

	struct wait_reader *wait_reader; // NULL unless waits are asked for.
	struct pacer wait_checks;
	struct kernel_symbols kernel_symbols;
	struct frame *kernel_frames; // A vector, for one sample at a time.

	struct perf_stream *perf; // NULL if it is refused or not wanted.
	const char *perf_refusal;
	bool with_switches;
	bool awaits_exec; // Of a launched program.
	size_t perf_fd_limit;
	size_t perf_fds; // How many more descriptors it may take.
	uint64_t switches; // Since the last batch.
	bool resync_due; // For some process.

	struct peek peek;
	bool peek_refused; // By some process.
	struct stopping stopping;
	size_t status_round;
	bool missed_waits; // A polled thread has blocked several times between two looks.
};

// Whether a new ledger of @thread has to be polled.
static inline bool recording_polls(const struct recording *recording,
				   const struct recorded_thread *thread)
{
	return !thread->covered_at || !recording->with_switches || thread->perf_falls_short;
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
