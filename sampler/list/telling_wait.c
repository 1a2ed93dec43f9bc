#include "sampler/list/telling_wait.h"

#include <errno.h>

#include "resolve/base/containers.h"
#include "sampler/list/code_place.h"
#include "sampler/target/refusal.h"

bool wait_is_for_lock(const struct wait *wait)
{
	return wait->kind == WAIT_MUTEX || wait->kind == WAIT_REFUSED_MUTEX ||
	       wait->kind == WAIT_RWLOCK || wait->kind == WAIT_LIBC_LOCK ||
	       wait->kind == WAIT_MONITOR || wait->kind == WAIT_FILE_LOCK;
}

// @ret is set only with PEEK_CAPTURED.
static enum peek_result peek_at(struct wait_search *search, struct process *process, pid_t tid,
				struct telling_wait *ret)
{
	struct task task = task_at(process->proc.tasks_fd, tid);
	struct schedstat before;
	struct copy_plan plan = { 0 };
	if (!task_read_schedstat(&task, &before))
		return PEEK_GONE;
	enum peek_result result = peek_take(&search->peek, process, &task, &before, &plan);
	if (result != PEEK_CAPTURED)
		return result;
	if (!peek_unwind(&search->peek, &plan, &search->trace) ||
	    search->trace.end == END_MAPS_CHANGED)
		return PEEK_TORN;
	struct wait wait =
		wait_describe(search->reader, process, &task, &search->peek.call, &search->trace);
	struct task_stat stat;
	if (!task_read_stat(&task, &stat) || !peek_is_current(&search->peek))
		return PEEK_TORN;
	*ret = (struct telling_wait){ tid, stat.name, stat.state, wait,
				      code_place_of_waiting(&search->trace) };
	return PEEK_CAPTURED;
}

struct error *wait_search_run(struct wait_search *search, struct process *process, pid_t stuck_tid,
			      size_t max_threads, struct telling_wait *ret)
{
	*ret = (struct telling_wait){ 0 };
	if (process->proc.mem_fd < 0)
		return refusal_access(process->proc.pid, process->proc.mem_refusal);
	pid_t *tids = stuck_tid || max_threads == 1 ? NULL : process_list_threads(process);
	if (!tids)
		arrput(tids, stuck_tid ?: process->proc.pid);
	struct error *error = NULL;
	for (size_t i = 0;
	     i < MIN(arrlenu(tids), max_threads) && !error && !wait_is_for_lock(&ret->wait); i++) {
		struct telling_wait found;
		enum peek_result result = peek_at(search, process, tids[i], &found);
		// A first peek reads files, which takes long enough for the thread to wake.
		if (result == PEEK_TORN && !ret->tid)
			result = peek_at(search, process, tids[i], &found);
		if (result == PEEK_REFUSED && !i)
			error = refusal_access(process->proc.pid, errno);
		if (result == PEEK_CAPTURED && (!ret->tid || wait_is_for_lock(&found.wait)))
			*ret = found;
	}
	arrfree(tids);
	return error;
}

void wait_search_release(struct wait_search *search)
{
	wait_reader_destroy(search->reader);
	peek_release(&search->peek);
	trace_release(&search->trace);
}
