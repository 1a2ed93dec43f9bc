#include "sampler/list/listing.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

// As from clock_getcpuclockid(), which would take a second system call.
int64_t process_cpu_time(pid_t pid)
{
	return clock_read((clockid_t)(~(unsigned)pid << 3 | 2));
}

bool process_started_at(pid_t pid, int64_t start_time)
{
	struct task_stat stat;
	return task_read_stat_of_leader(pid, &stat) && stat.start_time == start_time;
}

void listing_release(struct listing *listing)
{
	vec_each(process, listing->processes)
		free(process->command);
	arrfree(listing->processes);
}

const struct listed_process *listing_find(const struct listing *listing, pid_t pid)
{
	const struct listed_process *all = listing->processes;
	size_t index = vec_bisect(process, listing->processes, process->pid < pid);
	return index < arrlenu(all) && all[index].pid == pid ? &all[index] : NULL;
}
