#include "sampler/wait/glibc.h"

#include "resolve/base/containers.h"

enum {
	LOCK_CONTENDED = 2,
	MUTEX_RECURSIVE = 1,
	MUTEX_ROBUST = 16,
	MUTEX_INHERITS = 32,
	MUTEX_UNUSED_KINDS = 0x7fc0c,
	MUTEX_CEILING_SHIFT = 19,
};

enum {
	RWLOCK_PHASE_WORD = 8, // Before 2.25, the word of waiting readers.
	RWLOCK_WRITERS_WORD = 12,
	RWLOCK_READING = 2, // A word's value while a thread waits on it.
	RWLOCK_WRITING = 3,
	RWLOCK_READERS_YIELD = 6, // Bits of the first word, while readers wait behind a writer.
};

// From a thread's robust list up to its joinstate, which is some 800 bytes.
#define MAX_THREAD_BYTES 1024

struct mutex {
	uint32_t word, count, owner, users, kind;
};

static bool is_wide(const struct futex *futex)
{
	return futex->call->arch->word_size == 8;
}

static struct mutex read_mutex(const struct futex *futex)
{
	struct futex_fields fields = futex_read_fields(futex, futex->address, 5);
	return (struct mutex){ fields.at[0], fields.at[1], fields.at[2],
			       .users = fields.at[is_wide(futex) ? 3 : 4],
			       .kind = fields.at[is_wide(futex) ? 4 : 3] };
}

static bool describe_mutex(const struct futex *futex, struct mutex mutex, struct wait *wait)
{
	bool robust = mutex.kind & MUTEX_ROBUST;
	if (mutex.kind & (MUTEX_UNUSED_KINDS | MUTEX_INHERITS) ||
	    (robust ? !(futex->expected & FUTEX_WAITERS)
		    : futex->expected % (1U << MUTEX_CEILING_SHIFT) != LOCK_CONTENDED))
		return false;
	wait->kind = WAIT_MUTEX;
	futex_set_owner(wait, robust ? mutex.word & FUTEX_TID_MASK : mutex.owner);
	return true;
}

// A thread that was signalled has yet to take its mutex back, which it does through a helper.
static void describe_condition(const struct futex *futex, struct wait *wait)
{
	if (futex->command != FUTEX_WAIT || futex->call->caller.is_direct)
		return;
	// Before 2.25 the same helper takes the variable's own lock, whose fields fail this test.
	struct mutex mutex = read_mutex(futex);
	if (mutex.users && (!mutex.count || mutex.kind & (MUTEX_RECURSIVE | MUTEX_ROBUST)))
		describe_mutex(futex, mutex, wait);
}

// Before 2.25, the threads that wait on a word are counted two fields on. That is padding now.
static bool is_old_rwlock(const struct futex *futex)
{
	if (futex->command == FUTEX_WAIT)
		return true;
	struct futex_fields fields = futex_read_fields(futex, futex->address, 5);
	bool on_first_word = futex->call->caller.role == ROLE_READ_LOCK && !fields.at[4] &&
			     (futex->expected & RWLOCK_READERS_YIELD) == RWLOCK_READERS_YIELD;
	return futex->call->caller.is_direct && fields.at[2] && !on_first_word;
}

// Which of its words a thread waits on follows from the function and the value.
static bool describe_rwlock(const struct futex *futex, struct wait *wait)
{
	const struct libc_caller *caller = &futex->call->caller;
	bool old = is_old_rwlock(futex);
	if (old && !caller->is_direct)
		return true; // It waits for the lock that guards the other fields.
	if (old || futex->expected == RWLOCK_WRITING)
		wait->address -=
			caller->role == ROLE_WRITE_LOCK ? RWLOCK_WRITERS_WORD : RWLOCK_PHASE_WORD;
	else if (futex->expected == RWLOCK_READING)
		wait->address -= RWLOCK_PHASE_WORD;
	struct futex_fields lock = futex_read_fields(futex, wait->address, 8);
	bool counts_waiters = lock.at[4] || lock.at[5];
	if (counts_waiters != old)
		return false;
	// Readers are counted, not named.
	futex_set_owner(wait, lock.at[is_wide(futex) ? 6 : 7]);
	return true;
}

// From an entry of a robust list to its mutex. Each thread's descriptor holds this constant.
static uint32_t list_offset(const struct futex *futex)
{
	return is_wide(futex) ? -32U : -20U;
}

// Up to 2.42 a join waits on the thread's ID, which its robust list follows.
static bool is_thread_id(const struct futex *futex)
{
	struct futex_fields thread = futex_read_fields(futex, futex->address, 8);
	for (size_t i = 2; i < ARRAY_SIZE(thread.at); i++) {
		if (thread.at[i] == list_offset(futex))
			return thread.at[0] == futex->expected;
	}
	return false;
}

// The ID in front of @head, if that is a robust list: empty, or with a mutex of that thread's.
static uint32_t id_before_robust_list(const struct futex *futex, uint64_t head)
{
	uint32_t tid = futex_read_fields(futex, head - (is_wide(futex) ? 16 : 4), 1).at[0];
	uint64_t entry = futex_read_pointer(futex, head) & ~1ULL;
	int64_t to_mutex = (int32_t)list_offset(futex);
	uint32_t word = futex_read_fields(futex, entry + (uint64_t)to_mutex, 1).at[0];
	return entry == head || (word & FUTEX_TID_MASK) == tid ? tid : 0;
}

// From 2.43 it waits on the thread's joinstate, at a distance that depends on the ABI.
static uint32_t id_before_join_state(const struct futex *futex)
{
	const struct arch *arch = futex->call->arch;
	uint8_t thread[MAX_THREAD_BYTES];
	uint64_t start = futex->address / arch->word_size * arch->word_size - sizeof(thread);
	if (!space_read(futex->call->space, (struct live_addr){ start }, thread, sizeof(thread)))
		return 0;
	uint32_t tid = 0;
	for (size_t at = 0; at < sizeof(thread) && !tid; at += arch->word_size) {
		if ((uint32_t)load_uint(thread + at, arch->word_size, arch->big_endian) ==
		    list_offset(futex))
			tid = id_before_robust_list(futex, start + at - arch->word_size);
	}
	return tid;
}

static bool describe_join(const struct futex *futex, struct wait *wait)
{
	futex_set_owner(wait, is_thread_id(futex) ? futex->expected : id_before_join_state(futex));
	return wait->owner;
}

bool glibc_describe_futex(const struct futex *futex, struct wait *wait)
{
	switch (wait->kind) {
	case WAIT_MUTEX:
		return wait->inherits_priority || describe_mutex(futex, read_mutex(futex), wait);
	case WAIT_CONDITION:
		describe_condition(futex, wait);
		return true;
	case WAIT_RWLOCK:
		return describe_rwlock(futex, wait);
	case WAIT_JOIN:
		return describe_join(futex, wait);
	default:
		if (futex->call->caller.role == ROLE_MAY_LOCK && futex->command == FUTEX_WAIT &&
		    futex->expected == LOCK_CONTENDED)
			wait->kind = WAIT_LIBC_LOCK;
		return true;
	}
}
