#include "sampler/target/family.h"

#include <fcntl.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/descendants.h"
#include "sampler/target/procfs.h"
#include "sampler/target/refusal.h"
#include "sampler/target/task.h"

#define MAX_LISTED 8 // In a message.

// False for ourselves, and for a process that has gone.
static bool read_leader(pid_t pid, struct task_stat *ret)
{
	return pid != getpid() && task_read_stat_of_leader(pid, ret);
}

void family_add_descendants(pid_t **pids)
{
	struct descendants descendants = { 0 };
	descendants_add(&descendants, pids);
	descendants_release(&descendants);
}

static bool holds(const pid_t *pids, pid_t wanted)
{
	vec_each(pid, pids) {
		if (*pid == wanted)
			return true;
	}
	return false;
}

struct error *family_add(pid_t **pids, pid_t id)
{
	pid_t pid = procfs_process_of(id);
	if (!pid)
		return refusal_no_process(id);
	if (!holds(*pids, pid))
		arrput(*pids, pid);
	return NULL;
}

static bool descends_from_any(pid_t pid, const pid_t *ancestors)
{
	for (struct task_stat stat; read_leader(pid, &stat); pid = stat.parent) {
		if (holds(ancestors, stat.parent))
			return true;
	}
	return false;
}

static struct error *explain_ambiguity(const char *name, const pid_t *pids, bool with_children)
{
	SCOPED(free_pointer) char *list = xstrdup("");
	for (size_t i = 0; i < MIN(arrlenu(pids), MAX_LISTED); i++) {
		SCOPED(free_pointer) char *earlier = list;
		list = xasprintf("%s %d", earlier, pids[i]);
	}
	return error_new(EINVAL, "%zu processes are called '%s'; %schoose one of:%s%s",
			 arrlenu(pids), name,
			 with_children ? "" : "add --children if one started the rest, or ", list,
			 arrlenu(pids) > MAX_LISTED ? " ..." : "");
}

struct error *family_find(const char *name, bool with_children, pid_t *ret)
{
	pid_t *pids = procfs_list(AT_FDCWD, "/proc");
	pid_t *namesakes = NULL;
	vec_each(pid, pids) {
		struct task_stat stat;
		// The kernel keeps only the start of a name.
		if (read_leader(*pid, &stat) &&
		    strncmp(stat.name.text, name, TASK_NAME_SIZE - 1) == 0)
			arrput(namesakes, *pid);
	}
	vec_clear(pids);
	vec_each(pid, namesakes) {
		if (!with_children || !descends_from_any(*pid, namesakes))
			arrput(pids, *pid);
	}
	struct error *error = NULL;
	if (arrlen(pids) == 1)
		*ret = pids[0];
	else if (arrlen(pids))
		error = explain_ambiguity(name, pids, with_children);
	else
		error = error_new(ESRCH, "no process is called '%s'; find its ID with ps or pgrep",
				  name);
	arrfree(namesakes);
	arrfree(pids);
	return error;
}
