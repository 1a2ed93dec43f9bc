// The part of a recording that perf drives: samples, switches, new threads and new mappings.
#pragma once

#include "sampler/record/recording.h"

// Cover as many of the thread table's threads as there are descriptors for.
struct error *events_open(struct recording *recording, bool from_exec);

// From here on, no thread has any event.
void events_close(struct recording *recording);

// Cover a thread that was left out, now that it is seen to run.
bool events_cover_late(struct recording *recording, struct recorded_thread *thread);

// Make up for what perf has not reported, which takes nothing unless it @has_run since it was last
// read.
void events_resync(struct recording *recording, struct recorded_process *process, bool has_run);

void events_drain(struct recording *recording, int64_t horizon);

// Before each batch: give up events that are no longer needed, and bring the ledgers up to date.
void events_review(struct recording *recording, int64_t now);

/**
 * Start perf anew if a CPU has come online or the cgroup is a new one; without switch records while
 * they slow a target; or with a shorter copy of the stack if small rings have overflowed.
 */
void events_reopen_if_needed(struct recording *recording, int64_t interval);
