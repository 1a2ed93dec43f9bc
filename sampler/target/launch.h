// Starts a program as a shell would, but holds it before its exec until sampling is ready.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "resolve/base/error.h"

// What livestack changes for itself, and a launched program gets as livestack got it.
struct inheritance {
	sigset_t mask;
	struct sigaction on_child, on_bus_error;
	struct rlimit open_files;
};

struct launch {
	pid_t pid;
	const char *program;
	int gate_fd; // Released by a byte from us; then carries the errno of a failed exec.
};

// Call this first of all.
void inheritance_save(struct inheritance *ret);

// With an @output_fd other than -1, the program writes there and reads from /dev/null.
struct error *launch_prepare(char *const *argv, const struct inheritance *inheritance,
			     int output_fd, struct launch *ret);

// Returns once the exec has happened. If it fails, the child has been reaped.
struct error *launch_release(struct launch *launch);

// For a launch that will never be released.
void launch_cancel(struct launch *launch);

// Reap the program once it has ended. Returns the status as waitpid() gives it.
int launch_wait(const struct launch *launch);

// Whether launch_wait() would return at once.
bool launch_has_ended(const struct launch *launch);
