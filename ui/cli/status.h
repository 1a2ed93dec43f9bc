// Exit statuses. Scripts depend on them.
#pragma once

#include <errno.h>

enum exit_status {
	STATUS_DONE = 0,
	STATUS_INCOMPLETE = 1,
	STATUS_FAILED = 2,
	STATUS_USAGE = 64,
	STATUS_TIMED_OUT = 124,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

// As a shell has it, for an exec that failed with the errno @code.
static inline int status_of_failed_exec(int code)
{
	return code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
