// Takes snapshots on a thread of its own, so that nothing the kernel does can keep the caller
// waiting.
#pragma once

#include "sampler/dump/snapshot.h"
#include "sampler/dump/survey.h"
#include "sampler/settings.h"

struct dump_request {
	const pid_t *pids; // A vector, never empty.
	size_t required; // How many of the first must exist. The others may have exited meanwhile.
	struct catalog *catalog;
	struct unwinder *unwinder;
	const struct sampler_settings *settings;
	int64_t deadline;
	// For all processes, or NULL. Each then gets only a share of the time, and keeps no
	// descriptors. Why one is missing is noted here, and is not among the failures.
	struct survey *survey;
	struct pacer *searches; // For the other ends of pipes, over a series of dumps; or NULL.
	bool will_repeat; // So that dumper_compare() can tell our own stops from the threads'
			  // running.
};

struct dumper;

// Fails only if no process could be captured. Sets @ret even then.
struct error *dumper_run(const struct dump_request *request, struct dumper **ret);

// A vector, in the order of the request. Both of these belong to the dumper.
struct snapshot *dumper_snapshots(const struct dumper *dumper);

// A vector: why the other processes are missing.
struct error *const *dumper_failures(const struct dumper *dumper);

// Say of each thread in @later how far it has moved.
void dumper_compare(struct dumper *later, const struct dumper *earlier);

// If so, its thread still uses the catalog and the unwinder: free nothing, and exit.
bool dumper_is_stuck(const struct dumper *dumper);
void dumper_destroy(struct dumper *dumper);
