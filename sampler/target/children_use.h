// A lower bound on the CPU time of a launched program's descendants, without following them.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Zero-initialise it.
struct children_use {
	bool any;
	int64_t time;
	int64_t own_time; // The program's, once it has exited.
	int64_t first_checked_at, checked_at;
};

// Count the descendants that live now. It never waits for a process that is stuck.
void children_use_add_living(struct children_use *use, pid_t pid);

// The same, but only each time that the program's age has doubled.
void children_use_check(struct children_use *use, pid_t pid, int64_t now);

// Count those that it has waited for. @pid has exited, and is not reaped yet.
void children_use_finish(struct children_use *use, pid_t pid);
