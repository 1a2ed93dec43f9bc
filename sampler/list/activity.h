// Measures what one process does, from its files in /proc. A reading may block.
#pragma once

#include "resolve/base/pacer.h"
#include "sampler/list/listing.h"

// Zero-initialise all but the first three members.
struct activity_meter {
	int proc_fd; // Borrowed.
	pid_t pid;
	int64_t unborn_at; // When the process was not there yet; 0 if no such time is known.

	struct process_activity activity;
	bool is_gone;
	int64_t read_at, fully_read_at, threads_read_at;
	int64_t user_time, system_time;
	struct metered_thread *threads; // A vector, by ID.
	struct pacer threads_pacer;
};

// If the ID has passed to another process, the meter starts afresh with that one.
void activity_meter_read(struct activity_meter *meter);
void activity_meter_release(struct activity_meter *meter);
