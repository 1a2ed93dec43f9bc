// Processes joining and leaving a recording.
#pragma once

#include "sampler/record/recording.h"

struct member *members_find(const struct recording *recording, pid_t pid);

// The new member has no thread on the thread table yet.
struct error *members_attach(struct recording *recording, pid_t pid);

// The same for a child that perf has reported, and that may be gone by now. NULL at the limit.
struct member *members_add_child(struct recording *recording, const struct member *parent,
				 pid_t pid);

// Let go of those that have exited. perf's records have been read up to @drained_to.
void members_drop_exited(struct recording *recording, int64_t drained_to);

// After the thread table's release.
void members_release(struct recording *recording);
