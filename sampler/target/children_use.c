#include "sampler/target/children_use.h"

#include <fcntl.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"
#include "sampler/target/task.h"

#define MAX_PROCESSES 1024

// Each thread lists the children that it started.
static void add_children(pid_t pid, pid_t **pids)
{
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(pid);
	pid_t *tids = procfs_list(tasks_fd, ".");
	vec_each(tid, tids) {
		struct task task = task_at(tasks_fd, *tid);
		SCOPED(free_pointer) char *list = task_read_file(&task, "children");
		char *rest = list;
		for (long child; rest && (child = strtol(rest, &rest, 10));)
			arrput(*pids, (pid_t)child);
	}
	arrfree(tids);
}

void children_use_add_living(struct children_use *use, pid_t pid)
{
	pid_t *pids = NULL;
	add_children(pid, &pids);
	int64_t time = 0;
	for (size_t i = 0; i < MIN(arrlenu(pids), MAX_PROCESSES); i++) {
		clockid_t clock;
		struct timespec used;
		if (clock_getcpuclockid(pids[i], &clock) == 0 && clock_gettime(clock, &used) == 0)
			time += used.tv_sec * SECOND + used.tv_nsec;
		add_children(pids[i], &pids);
	}
	use->any |= arrlen(pids) > 0;
	use->time = MAX(use->time, time);
	arrfree(pids);
}

void children_use_check(struct children_use *use, pid_t pid, int64_t now)
{
	use->first_checked_at = use->first_checked_at ? use->first_checked_at : now;
	if (now - use->checked_at <= use->checked_at - use->first_checked_at)
		return;
	use->checked_at = now;
	children_use_add_living(use, pid);
}

void children_use_finish(struct children_use *use, pid_t pid)
{
	// The process's own file has the sum of its threads, and a thread's has not.
	SCOPED(close_fd) int proc_fd = open("/proc", O_PATH | O_CLOEXEC);
	struct task_stat stat;
	if (!task_read_stat_at(proc_fd, pid, &stat))
		return;
	use->any |= stat.has_reaped;
	use->time = MAX(use->time, stat.reaped_time);
	use->own_time = stat.user_time + stat.system_time;
}
