#include "sampler/wait/runtime_wait.h"

#include "resolve/runtime/runtime.h"

void wait_apply_runtime(struct wait *wait, struct space *space, pid_t tid, uint64_t futex,
			const struct trace *trace)
{
	static const enum wait_kind kinds[] = { [RUNTIME_WAIT_GIL] = WAIT_GIL,
						[RUNTIME_WAIT_LOCK] = WAIT_MUTEX,
						[RUNTIME_WAIT_CONDITION] = WAIT_CONDITION,
						[RUNTIME_WAIT_JOIN] = WAIT_JOIN,
						[RUNTIME_WAIT_MONITOR] = WAIT_MONITOR,
						[RUNTIME_WAIT_SLEEP] = WAIT_SLEEP };
	if (!wait->kind)
		return;
	// A lock whose owner the C library knows is no runtime's.
	struct runtime_wait found =
		runtime_describe_wait(space_runtime(space), tid, futex, wait->owner ? NULL : trace);
	if (!found.kind)
		return;
	// The text of a lock's wait gets its address, and that of a join its thread.
	bool is_incomplete =
		found.kind == RUNTIME_WAIT_LOCK || (found.kind == RUNTIME_WAIT_JOIN && found.owner);
	*wait = (struct wait){ .kind = kinds[found.kind],
			       .syscall = wait->syscall,
			       .object = found.object,
			       .brief = found.brief,
			       .address = found.address,
			       .owner = found.owner,
			       .limit = wait_kind_polls(kinds[found.kind]) ? LIMIT_NONE
									   : wait->limit,
			       .is_worded = !is_incomplete };
}
