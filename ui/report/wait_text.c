#include "ui/report/wait_text.h"

#include <inttypes.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

// The word that is waited on lies somewhere inside these. The sizes are glibc's largest.
static const uint64_t object_sizes[WAIT_KINDS] = {
	[WAIT_CONDITION] = 48, [WAIT_SEMAPHORE] = 32, [WAIT_BARRIER] = 32
};

// Such as "cache_lock" or "shards+0x40". NULL if it has no symbol, or is not named yet.
static char *wait_variable_text(const struct wait *wait)
{
	const struct naming *naming = wait->variable ? wait->variable->naming : NULL;
	if (!naming || !naming->symbol)
		return NULL;
	uint64_t offset = wait->variable->address.v - naming->range.start.v;
	if (!offset || naming->range.end.v - naming->range.start.v <= object_sizes[wait->kind])
		return xstrdup(naming->symbol);
	return xasprintf("%s+0x%" PRIx64, naming->symbol, offset);
}

static char *duration_text(const struct wait *wait)
{
	bool brief = wait->duration < SECOND;
	double amount = (double)wait->duration / (double)(brief ? MILLISECOND : SECOND);
	const char *unit = brief ? "ms" : "s";
	if (wait->limit == LIMIT_LEFT)
		return xasprintf("%.1f %s left", amount, unit);
	return xasprintf("%.12g %s", amount, unit);
}

char *wait_object_text(const struct wait *wait)
{
	if (wait->limit == LIMIT_LENGTH || wait->limit == LIMIT_LEFT)
		return duration_text(wait);
	if (!wait->object)
		return NULL;
	if (wait->is_worded)
		return xstrdup(wait->object);
	SCOPED(free_pointer) char *variable = wait_variable_text(wait);
	if (variable)
		return xasprintf("%s %s", wait->object, variable);
	if (wait->address)
		return xasprintf("%s 0x%" PRIx64, wait->object, wait->address);
	if (wait->kind == WAIT_JOIN)
		return wait->owner ? xasprintf("join of thread %d", wait->owner) : xstrdup("join");
	return xstrdup(wait->object);
}

static char *owner_text(const struct wait *wait)
{
	bool file = wait->kind == WAIT_FILE_LOCK;
	if (wait->has_unknown_layout)
		return xstrdup(" (no owner: livestack does not know the layout of this object)");
	if (!wait->owner_state || wait->kind == WAIT_JOIN || wait->kind == WAIT_CHILD)
		return xstrdup("");
	if (wait->owner_state == OWNER_THREAD)
		return xasprintf(" held by %d", wait->owner);
	if (wait->owner_state == OWNER_ELSEWHERE)
		return xasprintf(file ? " held by process %d" : " held by %d of another process",
				 wait->owner);
	if (file)
		return xasprintf(" taken by process %d, which has exited and left it to another",
				 wait->owner);
	return wait->owner ? xasprintf(" held by %d, which has exited", wait->owner)
			   : xstrdup(" held by a thread that has exited");
}

char *wait_full_text(const struct wait *wait)
{
	SCOPED(free_pointer) char *object = wait_object_text(wait);
	if (!object)
		return NULL;
	char fd[24] = "";
	if (wait->has_fd)
		snprintf(fd, sizeof(fd), " (fd %d)", wait->fd);
	SCOPED(free_pointer) char *owner = owner_text(wait);
	return concat(object, fd, owner, wait->limit == LIMIT_UNKNOWN ? ", with a timeout" : "",
		      NULL);
}

char *wait_brief_text(const struct wait *wait)
{
	char *variable = wait_variable_text(wait);
	if (variable)
		return variable;
	return xstrdup(wait->brief ? wait->brief : wait->syscall ? wait->syscall : "");
}
