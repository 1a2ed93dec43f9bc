#include "sampler/target/task_stats.h"

#include <stdatomic.h>

#include "resolve/base/containers.h"
#include "sampler/target/side_thread.h"

struct reading {
	int tasks_fd;
	const pid_t *tids;
	struct task_stat *stats;
	atomic_size_t next;
};

static void *read_on(void *argument)
{
	struct reading *reading = argument;
	for (size_t i; (i = reading->next++) < arrlenu(reading->tids);)
		task_read_stat_at(reading->tasks_fd, reading->tids[i], &reading->stats[i]);
	return NULL;
}

struct task_stat *task_read_stats(int tasks_fd, const pid_t *tids)
{
	struct reading reading = { tasks_fd, tids, XCNEWVEC(struct task_stat, arrlenu(tids)), 0 };
	struct side_thread side = { 0 };
	if (arrlen(tids) >= SIDE_THREAD_MIN_TASKS)
		side_thread_start(&side, &(cpu_set_t){ 0 }, read_on, &reading);
	read_on(&reading);
	side_thread_join(&side);
	return reading.stats;
}
