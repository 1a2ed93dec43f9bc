#include "ui/report/dump/wait_json.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/json.h"
#include "ui/report/wait_text.h"

static const char *const kinds[WAIT_KINDS] = {
	[WAIT_FILE] = "file",
	[WAIT_PIPE] = "pipe",
	[WAIT_SOCKET] = "socket",
	[WAIT_OTHER] = "other",
	[WAIT_FILE_LOCK] = "file lock",
	[WAIT_CHILD] = "child",
	[WAIT_SLEEP] = "sleep",
	[WAIT_JOIN] = "join",
	[WAIT_MUTEX] = "mutex",
	[WAIT_REFUSED_MUTEX] = "refused mutex",
	[WAIT_RWLOCK] = "rwlock",
	[WAIT_CONDITION] = "condition",
	[WAIT_SEMAPHORE] = "semaphore",
	[WAIT_BARRIER] = "barrier",
	[WAIT_LIBC_LOCK] = "libc lock",
	[WAIT_FUTEX] = "futex",
	[WAIT_GIL] = "gil",
	[WAIT_DISK] = "disk",
	[WAIT_MONITOR] = "monitor",
};

static const char *const owner_states[] = {
	[OWNER_THREAD] = "thread", [OWNER_ELSEWHERE] = "process", [OWNER_EXITED] = "exited"
};

json_t *wait_to_json(const struct wait *wait)
{
	SCOPED(free_pointer) char *on = wait_object_text(wait);
	json_t *object = json_object();
	json_put_text(object, "syscall", wait->syscall);
	json_put_text(object, "kind", kinds[wait->kind]);
	json_put_text(object, "on", on);
	if (wait->has_fd)
		json_put_number(object, "fd", wait->fd);
	if (wait->address)
		json_put_address(object, "address", wait->address);
	if (wait->owner)
		json_put_number(object, "owner", wait->owner);
	json_put_text(object, "owner_is", owner_states[wait->owner_state]);
	if (wait->limit == LIMIT_UNKNOWN)
		json_object_set_new(object, "timed", json_true());
	if (wait->has_unknown_layout)
		json_object_set_new(object, "unknown_layout", json_true());
	return object;
}

// 0 for a name that a later release has added.
static size_t index_of(const char *name, const char *const *names, size_t count)
{
	while (--count && !(name && strcmp(name, names[count]) == 0))
		;
	return count;
}

enum wait_kind wait_kind_from_json(const char *name)
{
	return (enum wait_kind)index_of(name, kinds, ARRAY_SIZE(kinds));
}

enum owner_state owner_state_from_json(const char *name)
{
	return (enum owner_state)index_of(name, owner_states, ARRAY_SIZE(owner_states));
}
