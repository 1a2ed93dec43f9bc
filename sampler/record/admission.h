// Takes up threads that perf has not announced, and the processes of a scope that may be traced.
#pragma once

#include "sampler/record/recording.h"

struct error *admission_open(struct admission *admission, const char *cgroup);
void admission_release(struct admission *admission);

// The thread @tid of a process that is awake, which is added if it is new. NULL if it is not alive.
struct recorded_thread *admission_add_thread(struct recording *recording,
					     struct recorded_process *process, pid_t tid,
					     int64_t now);

// Add a process, without its threads. If it is left out, it is tried again less and less often.
struct recorded_process *admission_take_up(struct recording *recording, pid_t pid, int64_t now);
bool admission_awaits_retry(const struct admission *admission, pid_t pid, int64_t now);

// Once events for each CPU are open: kernel threads may be wanted now.
void admission_reconsider(struct admission *admission);

// Leave a process out until that time.
void admission_bar(struct admission *admission, pid_t pid, int64_t until);

// Begin a new round with the vector @pids, and forget those that were left out and have gone.
void admission_mark_listed(struct recording *recording, const pid_t *pids);

// Events for each CPU have reported a thread that is not on the table. NULL if it is left out.
struct recorded_thread *admission_on_record(struct recording *recording,
					    const struct perf_record *record);

// Whether the cgroup has been made anew since the last call, as when its unit is restarted.
bool admission_cgroup_is_new(struct admission *admission);

// Says how many processes may not be traced; NULL if all may.
const char *admission_describe_refusals(struct recording *recording);
