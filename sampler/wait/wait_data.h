// What a blocked thread waits for, and who is to blame.
#pragma once

#include <sys/types.h>

#include "resolve/catalog.h"

enum __attribute__((packed)) wait_kind {
	WAIT_UNKNOWN,
	WAIT_FILE,
	WAIT_PIPE,
	WAIT_SOCKET,
	WAIT_OTHER, // Several descriptors, or a kernel object such as an eventfd.
	WAIT_FILE_LOCK,
	WAIT_CHILD,
	WAIT_SLEEP,
	WAIT_JOIN,
	WAIT_MUTEX,
	WAIT_REFUSED_MUTEX, // A thread is parked for good if the kernel denies it a PI mutex.
	WAIT_RWLOCK,
	WAIT_CONDITION,
	WAIT_SEMAPHORE,
	WAIT_BARRIER,
	WAIT_LIBC_LOCK,
	WAIT_FUTEX, // Nothing shows what it is used for.
	WAIT_GIL, // Its waiters wake every few milliseconds, but only to wait again.
	WAIT_DISK, // Only recordings tell this from WAIT_FILE.
	WAIT_MONITOR, // Java's. One of its waiters also wakes to try again, ever more seldom.
	WAIT_KINDS
};

// Whether a timeout only makes the thread try again.
static inline bool wait_kind_polls(enum wait_kind kind)
{
	return kind == WAIT_GIL || kind == WAIT_MONITOR;
}

enum __attribute__((packed)) owner_state {
	OWNER_NONE,
	OWNER_THREAD, // Of the same process.
	OWNER_ELSEWHERE, // Another process, or a thread of one.
	OWNER_EXITED, // Its ID is 0 if it had one only inside a PID namespace.
};

enum __attribute__((packed)) wait_limit {
	LIMIT_NONE,
	LIMIT_UNKNOWN, // It has a timeout.
	LIMIT_LENGTH, // The duration is the whole of it.
	LIMIT_LEFT, // The duration is what is left.
};

// Plain data without padding, so that equal waits have equal bytes. All zeros is no wait.
struct wait {
	uint64_t address; // Of a futex's object, or 0.
	uint64_t inode; // Of a pipe, of a local socket's other end or of a locked file; or 0.
	int64_t duration; // Of a sleep.
	// These are static or last for the catalog's epoch, and NULL if there is nothing to say.
	const char *syscall;
	const char *object; // Such as "/etc/passwd" or "mutex".
	const char *brief; // Such as "passwd".
	struct site *variable; // At @address. Give it to the namer.
	pid_t owner; // As we see it, not as its PID namespace does.
	int fd;
	enum wait_kind kind;
	enum owner_state owner_state;
	enum wait_limit limit;
	bool has_fd;
	bool inherits_priority;
	bool is_worded; // @object says all, as in a wait that was read from a dump.
	bool has_unknown_layout; // The object failed a check, so its owner was not read.
	bool is_private; // A futex that no other process can wake.
};

_Static_assert(sizeof(struct wait) == 40 + 4 * sizeof(void *), "struct wait has padding");

static inline void wait_forget_owner(struct wait *wait)
{
	wait->owner = 0;
	wait->owner_state = OWNER_NONE;
}

// The thread of the same process that alone can end @wait, or 0. A wait that times out has none.
static inline pid_t wait_blocker(const struct wait *wait)
{
	return wait->owner_state == OWNER_THREAD && wait->limit == LIMIT_NONE ? wait->owner : 0;
}
