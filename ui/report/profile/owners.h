// The threads and processes that a profile's time belongs to.
#pragma once

#include "ui/report/profile/formats.h"

#define OTHER_THREADS_NAME "[other threads]"

struct owning_process {
	pid_t pid;
	const char *name;
	size_t threads;
	struct weight weight;
};

// NULL for time that the profile no longer keeps by thread.
const struct profile_thread *owner_of(const struct profile *profile,
				      const struct profile_entry *entry);

// The busiest thread comes first, and NULL last.
int owners_compare(const struct profile_thread *a, const struct profile_thread *b);

// Vectors, busiest first, which the caller frees.
const struct profile_thread **owners_list_threads(const struct profile *profile);
struct owning_process *owners_list_processes(const struct profile *profile);

bool owners_span_processes(const struct profile *profile);

// Such as "process 9910 shop", escaped. The caller frees it.
char *owners_describe(const struct profile_report *report);
