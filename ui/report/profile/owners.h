// The threads and processes that a profile's time belongs to.
#pragma once

#include "sampler/profile/tally.h"

// The busiest thread comes first, and NULL last.
int owners_compare(const struct thread_time *a, const struct thread_time *b);

// A process's time, with the status of its newest thread.
struct process_time {
	struct thread_time time;
	size_t threads;
};

// Vectors, busiest first, which the caller frees.
struct thread_time *owners_list_threads(const struct tally *tally);
struct process_time *owners_list_processes(const struct tally *tally);

// Its command line, if the tally may show that; or else its name.
const char *owners_name_process(const struct tally *tally, const struct thread_status *status);

bool owners_have_commands(const struct tally *tally);
bool owners_span_processes(const struct tally *tally);

// Such as "process 9910 shop", escaped. The caller frees it.
char *owners_describe(const struct tally *tally);
