// A snapshot from a core file.
#pragma once

#include "resolve/unwind/unwinder.h"
#include "sampler/core/finder.h"
#include "sampler/dump/snapshot.h"

struct postmortem_request {
	const struct core_paths *paths;
	struct catalog *catalog;
	struct unwinder *unwinder;
	const char *thread_pattern; // NULL for all threads.
	bool with_command;
	int64_t deadline; // No thread but the first is unwound after it.
};

struct postmortem;

// Sets @ret even on failure.
struct error *postmortem_run(const struct postmortem_request *request, struct postmortem **ret);
const struct snapshot *postmortem_snapshot(const struct postmortem *postmortem);
void postmortem_destroy(struct postmortem *postmortem);
