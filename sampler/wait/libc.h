// Finds which of the C library's waiting functions a stack is in, without any debug file.
#pragma once

#include "resolve/unwind/trace.h"

enum libc_role {
	ROLE_NONE,
	ROLE_MUTEX,
	ROLE_CONDITION,
	ROLE_READ_LOCK,
	ROLE_WRITE_LOCK,
	ROLE_JOIN,
	ROLE_SEMAPHORE,
	ROLE_BARRIER,
	ROLE_INTERNAL_LOCK,
	ROLE_CLOCK_SLEEP,
	ROLE_SLEEP,
	ROLE_POLL,
	ROLE_HELPER, // Exported only for glibc's other libraries, so its caller has the role.
	ROLE_SYSCALL, // The program chose the call itself.
	ROLE_MAY_LOCK, // Any other, in a library that takes its own locks in nameless code.
};

enum libc_family {
	LIBC_UNKNOWN,
	LIBC_MUSL,
	LIBC_GLIBC,
};

// The function of the C library in which a thread has made a system call.
struct libc_caller {
	enum libc_role role;
	enum libc_family family;
	bool is_direct; // It made the call itself, and not through a helper.
};

// Zero-initialise it.
struct libcs {
	struct libc *known; // A hash map, by image.
};

// All zeros outside glibc and musl.
struct libc_caller libcs_find_caller(struct libcs *libcs, const struct trace *trace);
void libcs_release(struct libcs *libcs);
