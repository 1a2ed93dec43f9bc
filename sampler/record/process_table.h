// Processes joining and leaving a recording.
#pragma once

#include "sampler/record/recording.h"

struct recorded_process *process_table_find(const struct recording *recording, pid_t pid);

// The new process has no thread on the thread table yet.
struct error *process_table_attach(struct recording *recording, pid_t pid);

// The same for a child that perf has reported, and that may be gone by now. NULL at the limit.
struct recorded_process *process_table_add_child(struct recording *recording,
						 const struct recorded_process *parent, pid_t pid);

// Let go of those that have exited. perf's records have been read up to @drained_to.
void process_table_drop_exited(struct recording *recording, int64_t drained_to);

// After the thread table's release.
void process_table_release(struct recording *recording);
