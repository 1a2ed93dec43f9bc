// Exit statuses. Scripts depend on them.
#pragma once

#include <signal.h>

enum exit_status {
	STATUS_DONE = 0,
	STATUS_INCOMPLETE = 1,
	STATUS_FAILED = 2,
	STATUS_USAGE = 64,
	STATUS_TIMED_OUT = 124,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	// Death by SIGINT. A shell ends a script at Ctrl-C only if its command died of that.
	STATUS_INTERRUPTED = -SIGINT,
};

static inline int status_in_shell(int status)
{
	return status < 0 ? 128 - status : status;
}

// Have it end us with STATUS_FAILED. Call this first, so that a terminal is restored before that.
void status_handle_out_of_memory(void);

// The last step before an exit: flush, then die of SIGINT or return the code to exit with.
int status_conclude(int status);
