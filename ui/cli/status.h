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

// The last step before an exit: flush, then die of SIGINT or return the code to exit with.
int status_conclude(int status);
