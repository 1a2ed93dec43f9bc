#include "sampler/wait/musl.h"

enum {
	MUTEX_WORD = 4,
	MUTEX_OWNED_TYPES = 15, // Recursive, error-checking, robust or priority-inheriting.
	MUTEX_SHARED = 128,
	THREAD_ID_BEFORE_STATE = 8,
	MAX_THREAD_HEADER_WORDS = 8,
};

// The word of malloc's lock has the first of these bits, and that of a stream's has the second.
#define INTERNAL_LOCK_BITS 0xc0000000U

// A normal mutex holds EBUSY where the others hold their owner.
static bool describe_mutex(const struct futex *futex, struct wait *wait)
{
	wait->address -= MUTEX_WORD;
	if (wait->inherits_priority)
		return true;
	struct futex_fields mutex = futex_read_fields(futex, wait->address, 2);
	if (mutex.at[0] & ~(MUTEX_OWNED_TYPES | (unsigned)MUTEX_SHARED) ||
	    !(futex->expected & FUTEX_WAITERS))
		return false;
	if (mutex.at[0] & MUTEX_OWNED_TYPES)
		futex_set_owner(wait, mutex.at[1] & FUTEX_TID_MASK);
	return true;
}

// A thread's descriptor starts with its own address, a few words ahead of its ID.
static bool describe_join(const struct futex *futex, struct wait *wait)
{
	uint64_t id = futex->address - THREAD_ID_BEFORE_STATE;
	for (uint64_t words = 1; words <= MAX_THREAD_HEADER_WORDS && !wait->owner; words++) {
		uint64_t start = id - words * futex->call->arch->word_size;
		if (futex_read_pointer(futex, start) == start)
			futex_set_owner(wait, futex_read_fields(futex, id, 1).at[0]);
	}
	return wait->owner;
}

bool musl_describe_futex(const struct futex *futex, struct wait *wait)
{
	switch (wait->kind) {
	case WAIT_MUTEX:
		return describe_mutex(futex, wait);
	case WAIT_JOIN:
		return describe_join(futex, wait);
	case WAIT_CONDITION:
	case WAIT_BARRIER:
		// The word is on a waiter's stack, and nothing leads from there to the object.
		if (futex->is_private)
			wait->address = 0;
		return true;
	default:
		if (futex->call->caller.role == ROLE_MAY_LOCK &&
		    futex->expected & INTERNAL_LOCK_BITS)
			wait->kind = WAIT_LIBC_LOCK;
		return true;
	}
}
