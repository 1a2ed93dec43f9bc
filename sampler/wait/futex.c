// No layout is applied unless the stack shows the function that it belongs to.
#include "sampler/wait/futex.h"

#include "resolve/base/containers.h"
#include "sampler/wait/glibc.h"
#include "sampler/wait/musl.h"

static enum wait_kind kind_of_role(enum libc_role role)
{
	static const enum wait_kind kinds[] = {
		[ROLE_MUTEX] = WAIT_MUTEX,	[ROLE_CONDITION] = WAIT_CONDITION,
		[ROLE_READ_LOCK] = WAIT_RWLOCK, [ROLE_WRITE_LOCK] = WAIT_RWLOCK,
		[ROLE_JOIN] = WAIT_JOIN,	[ROLE_SEMAPHORE] = WAIT_SEMAPHORE,
		[ROLE_BARRIER] = WAIT_BARRIER,	[ROLE_INTERNAL_LOCK] = WAIT_LIBC_LOCK,
	};
	return role && role < ARRAY_SIZE(kinds) ? kinds[role] : WAIT_FUTEX;
}

static uint32_t read_word(const struct futex *futex)
{
	return futex_read_fields(futex, futex->address, 1).at[0];
}

static void describe_object(const struct futex *futex, struct wait *wait)
{
	const struct libc_caller *caller = &futex->call->caller;
	wait->kind = kind_of_role(caller->role);
	if (wait->inherits_priority) {
		// The kernel itself lays down that this word holds the owner, whoever made the
		// call.
		bool is_mutex = wait->kind == WAIT_MUTEX || wait->kind == WAIT_CONDITION;
		wait->kind = is_mutex ? WAIT_MUTEX : WAIT_FUTEX;
		futex_set_owner(wait, read_word(futex) & FUTEX_TID_MASK);
	} else if (wait->kind == WAIT_MUTEX && !futex->expected) {
		// It waits on a zero on its own stack, and no longer knows the mutex.
		wait->kind = wait->limit == LIMIT_NONE ? WAIT_REFUSED_MUTEX : WAIT_MUTEX;
		wait->address = 0;
		return;
	}
	bool fits = caller->family == LIBC_MUSL ? musl_describe_futex(futex, wait)
						: glibc_describe_futex(futex, wait);
	// If the word has changed, the thread has gone on, and the object may be no more.
	wait->has_unknown_layout = !fits && read_word(futex) == futex->expected;
	if (wait->kind == WAIT_JOIN)
		wait->address = 0;
}

static struct site *find_variable(const struct futex_call *call, struct live_addr address)
{
	const struct module *module = space_find_data(call->space, address);
	if (!module)
		return NULL;
	struct link_addr place = module_link_addr(module, address);
	return image_segment_at(module->image, place)->writable
		       ? catalog_variable(call->catalog, module->image, place)
		       : NULL;
}

bool futex_is_called(const char *name, enum libc_role role)
{
	if (strcmp(name, "restart_syscall") == 0)
		return kind_of_role(role) != WAIT_FUTEX;
	if (strcmp(name, "pause") == 0)
		return role == ROLE_MUTEX;
	return strcmp(name, "futex") == 0 || strcmp(name, "futex_time64") == 0;
}

void futex_describe(const struct futex_call *call, struct wait *wait)
{
	static const char *const objects[WAIT_KINDS] = {
		[WAIT_JOIN] = "thread",
		[WAIT_MUTEX] = "mutex",
		[WAIT_REFUSED_MUTEX] = "a priority-inheriting mutex that the kernel refused it",
		[WAIT_RWLOCK] = "read-write lock",
		[WAIT_CONDITION] = "condition variable",
		[WAIT_SEMAPHORE] = "semaphore",
		[WAIT_BARRIER] = "barrier",
		[WAIT_LIBC_LOCK] = "glibc's lock",
		[WAIT_FUTEX] = "futex",
	};
	static const char *const briefs[WAIT_KINDS] = {
		[WAIT_JOIN] = "join",
		[WAIT_REFUSED_MUTEX] = "mutex",
		[WAIT_RWLOCK] = "rwlock",
		[WAIT_CONDITION] = "condition",
	};
	// An old glibc parks a refused thread in pause(), where a new one waits on a zero.
	static const uint64_t parked[SYSCALL_ARGUMENTS] = { [1] = FUTEX_WAIT };
	const uint64_t *arguments = strcmp(call->name, "pause") == 0 ? parked : call->arguments;
	struct futex futex = { call, arguments[0], (unsigned)((int)arguments[1] & FUTEX_CMD_MASK),
			       (uint32_t)arguments[2], arguments[1] & FUTEX_PRIVATE_FLAG };
	bool pi = futex.command == FUTEX_LOCK_PI || futex.command == FUTEX_LOCK_PI2;
	if (!pi && futex.command != FUTEX_WAIT && futex.command != FUTEX_WAIT_BITSET &&
	    futex.command != FUTEX_WAIT_REQUEUE_PI)
		return;
	wait->inherits_priority = pi;
	wait->address = futex.address;
	wait->is_private = futex.is_private;
	wait->limit = arguments[3] ? LIMIT_UNKNOWN : LIMIT_NONE;
	describe_object(&futex, wait);
	bool is_musls = wait->kind == WAIT_LIBC_LOCK && call->caller.family == LIBC_MUSL;
	wait->object = is_musls ? "musl's lock" : objects[wait->kind];
	wait->brief = briefs[wait->kind] ? briefs[wait->kind] : wait->object;
	if (wait->address)
		wait->variable = find_variable(call, (struct live_addr){ wait->address });
}
