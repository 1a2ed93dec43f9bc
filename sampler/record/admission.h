// Which processes a recording of --all or --cgroup holds: it takes them up, and lets them go.
#pragma once

#include "sampler/record/recording.h"

// Find the scope, and take up its processes.
struct error *admission_open(struct recording *recording);
void admission_release(struct admission *admission);

// Once perf follows them: for those that came meanwhile, and for the kernel's threads.
void admission_look_again(struct recording *recording);

// List the scope again, if that is due.
void admission_tick(struct recording *recording, int64_t now);

// Events for each CPU have reported a thread that is not on the table. NULL if it is left out.
struct recorded_thread *admission_on_record(struct recording *recording,
					    const struct perf_record *record);

// Whether the cgroup has been made anew since the last call, as when its unit is restarted.
bool admission_cgroup_is_new(struct admission *admission);

// Says how many processes may not be traced; NULL if all may.
const char *admission_describe_refusals(struct recording *recording);
