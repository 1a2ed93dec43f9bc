#include "ui/live/waiting.h"

#include "resolve/base/scoped.h"
#include "ui/report/wait_text.h"

#define MOSTLY 0.75
#define MAX_NAMED_IN_BANNER 3

const struct profile_thread *waiting_holder(const struct profile_thread *waiter,
					    const struct profile_snapshot *snapshot)
{
	const struct wait *wait = waiter ? &waiter->status.wait : NULL;
	if (!wait || (wait->owner_state != OWNER_THREAD && wait->owner_state != OWNER_ELSEWHERE))
		return NULL;
	return snapshot_thread_by_id(snapshot, wait->owner, waiter->status.process);
}

const struct profile_thread *waiting_waiter(const struct stack *stack,
					    const struct profile_snapshot *snapshot)
{
	const struct wait *wait = stack ? stack->wait : NULL;
	if (!wait)
		return NULL;
	const struct profile_thread *found = NULL;
	vec_each(thread, snapshot->threads) {
		const struct thread_status *status = &thread->status;
		if (!status->wait.owner_state || !snapshot_lists(snapshot, thread))
			continue;
		if (status->stack == stack)
			return thread;
		if (wait->address && status->wait.address == wait->address)
			found = thread;
	}
	return found;
}

char *waiting_describe(const struct wait *wait, const struct profile_thread *holder)
{
	SCOPED(free_pointer) char *full = wait_full_text(wait);
	if (wait->kind == WAIT_SLEEP)
		return wait->duration ? xasprintf("sleeps: %s", full) : xstrdup("sleeps");
	if (!full && wait->brief)
		full = wait_brief_text(wait);
	if (!full)
		return wait->syscall ? xasprintf("blocked in %s", wait->syscall) : NULL;
	return holder ? xasprintf("waits on %s (%s)", full, holder->status.name.text)
		      : xasprintf("waits on %s", full);
}

char *waiting_state(const struct profile_thread *thread)
{
	const struct thread_status *status = &thread->status;
	if (status->state == 'R' && thread->queued_load >= MOSTLY)
		return xstrdup("waiting for a CPU");
	const struct wait *wait = &status->wait;
	if (!wait->syscall || (status->state != 'S' && status->state != 'D'))
		return xstrdup(task_state_text(status->state));
	SCOPED(free_pointer) char *brief = wait_brief_text(wait);
	const char *prefix = status->state == 'D' ? "disk sleep: " : "";
	if (wait->owner && wait->kind != WAIT_JOIN && wait->kind != WAIT_CHILD)
		return xasprintf("%s%s held by %d", prefix, brief, wait->owner);
	return xasprintf("%s%s", prefix, brief);
}

char *waiting_describe_deadlock(const struct profile_snapshot *snapshot)
{
	char *names = xstrdup("");
	int count = 0;
	vec_each(thread, snapshot->threads) {
		const struct thread_status *status = &thread->status;
		if (!status->deadlocked || !snapshot_lists(snapshot, thread) ||
		    ++count > MAX_NAMED_IN_BANNER + 1)
			continue;
		names = reconcat(names, names, count > 1 ? ", " : "",
				 count > MAX_NAMED_IN_BANNER ? "…" : status->name.text, NULL);
	}
	char behind[40] = "";
	if (snapshot->stats.behind_deadlock)
		snprintf(behind, sizeof(behind), ", %u more behind",
			 (unsigned)snapshot->stats.behind_deadlock);
	char *text = count ? xasprintf(" DEADLOCK: %d thread%s (%s)%s; see 2 Threads", count,
				       count == 1 ? "" : "s", names, behind)
			   : NULL;
	free(names);
	return text;
}
