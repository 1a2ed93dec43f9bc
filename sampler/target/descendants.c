#include "sampler/target/descendants.h"

#include <fcntl.h>
#include <unistd.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/target/procfs.h"
#include "sampler/target/task.h"

#define RECOUNT_INTERVAL SECOND

struct counted {
	pid_t pid, parent;
	unsigned seen_in, wanted_in; // Rounds of the search.
	UT_hash_handle hh;
};

static struct counted *find(const struct descendants *descendants, pid_t pid)
{
	struct counted *counted;
	HASH_FIND_INT(descendants->counted, &pid, counted);
	return counted;
}

/*
 * loadavg ends in "RUNNING/TASKS NEWEST-ID". A fork takes its ID some time before it is listed,
 * and only then adds to the tasks. An exit may cancel that out, hence the interval.
 */
static bool is_count_due(struct descendants *descendants)
{
	char text[128];
	procfs_read(AT_FDCWD, "/proc/loadavg", text, sizeof(text));
	char *rest = strchr(text, '/');
	if (!rest)
		return true;
	long task_count = strtol(rest + 1, &rest, 10);
	long newest_pid = strtol(rest, NULL, 10);
	bool changed =
		task_count != descendants->task_count || newest_pid != descendants->newest_pid;
	descendants->task_count = task_count;
	descendants->newest_pid = newest_pid;
	return changed || clock_now() - descendants->counted_at > RECOUNT_INTERVAL;
}

// Returns a vector of the new ones.
static struct counted **count(struct descendants *descendants)
{
	struct counted **fresh = NULL;
	descendants->round++;
	descendants->counted_at = clock_now();
	pid_t *pids = procfs_list(AT_FDCWD, "/proc");
	vec_each(pid, pids) {
		struct counted *counted = find(descendants, *pid);
		struct task_stat stat;
		if (!counted && task_read_stat_of_leader(*pid, &stat)) {
			counted = XNEW(struct counted);
			*counted = (struct counted){ .pid = *pid, .parent = stat.parent };
			HASH_ADD_INT(descendants->counted, pid, counted);
			if (*pid != getpid())
				arrput(fresh, counted);
		}
		if (counted)
			counted->seen_in = descendants->round;
	}
	arrfree(pids);
	hash_each(counted, descendants->counted) {
		if (counted->seen_in != descendants->round) {
			HASH_DEL(descendants->counted, counted);
			free(counted);
		}
	}
	return fresh;
}

static void add_children(struct descendants *descendants, struct counted **fresh, pid_t **pids)
{
	vec_each(pid, *pids) {
		struct counted *counted = find(descendants, *pid);
		if (counted)
			counted->wanted_in = descendants->round;
	}
	// IDs wrap around, so a child may be listed before its parent.
	for (size_t before = 0; before != arrlenu(*pids);) {
		before = arrlenu(*pids);
		vec_each(child, fresh) {
			const struct counted *parent = find(descendants, (*child)->parent);
			if ((*child)->wanted_in == descendants->round || !parent ||
			    parent->wanted_in != descendants->round)
				continue;
			(*child)->wanted_in = descendants->round;
			arrput(*pids, (*child)->pid);
		}
	}
}

void descendants_add(struct descendants *descendants, pid_t **pids)
{
	struct counted **fresh = is_count_due(descendants) ? count(descendants) : NULL;
	vec_each(pid, descendants->deferred) {
		if (find(descendants, *pid))
			arrput(*pids, *pid);
	}
	vec_clear(descendants->deferred);
	if (fresh)
		add_children(descendants, fresh, pids);
	arrfree(fresh);
}

void descendants_defer(struct descendants *descendants, pid_t pid)
{
	arrput(descendants->deferred, pid);
}

void descendants_release(struct descendants *descendants)
{
	hash_release(descendants->counted, free);
	arrfree(descendants->deferred);
}
