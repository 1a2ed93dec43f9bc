#include "sampler/wait/owner.h"

#include <fcntl.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"

#define MAX_KNOWN 65536
#define VERDICT_LIFE (20 * MILLISECOND) // A crowd often waits for one owner.

struct owner_key {
	pid_t pid, inner;
};

struct known_owner {
	struct owner_key key;
	pid_t outer;
	enum owner_state state;
	int64_t checked_at; // 0 if only the IDs are known.
	UT_hash_handle hh;
};

unsigned owner_namespace_depth(const struct process *process)
{
	SCOPED(free_pointer) char *status = procfs_read_all(process->proc.dir_fd, "status");
	unsigned depth = 0;
	for (const char *ids = procfs_status_field(status, "NSpid"); *ids && *ids != '\n'; ids++)
		depth += *ids == '\t';
	return depth;
}

pid_t owner_inner_id(int dir_fd, pid_t id, unsigned depth)
{
	struct task task = task_at(dir_fd, id);
	SCOPED(free_pointer) char *status = task_read_file(&task, "status");
	return (pid_t)procfs_status_number(status, depth ? "NSpid" : "Pid", depth);
}

static struct known_owner *entry_for(struct owners *owners, pid_t pid, pid_t inner)
{
	struct owner_key key = { pid, inner };
	struct known_owner *known;
	HASH_FIND(hh, owners->known, &key, sizeof(key), known);
	if (!known) {
		known = XCNEW(struct known_owner);
		known->key = key;
		HASH_ADD(hh, owners->known, key, sizeof(key), known);
	}
	return known;
}

// Learn the IDs of all threads in @tasks_fd, since one reading costs as much as all.
static void learn_threads(struct owners *owners, pid_t pid, int tasks_fd, unsigned depth)
{
	pid_t *tids = procfs_list(tasks_fd, ".");
	vec_each(tid, tids)
		entry_for(owners, pid, owner_inner_id(tasks_fd, *tid, depth))->outer = *tid;
	arrfree(tids);
}

static void learn_namespace(struct owners *owners, const struct process *process, int proc_fd,
			    unsigned depth)
{
	SCOPED(free_pointer) char *wanted = proc_handle_read_link(&process->proc, "ns/pid");
	pid_t *pids = wanted ? procfs_list(proc_fd, ".") : NULL;
	vec_each(pid, pids) {
		struct task leader = task_at(proc_fd, *pid);
		SCOPED(free_pointer) char *link = task_read_link(&leader, "ns/pid");
		if (!link || strcmp(link, wanted) != 0)
			continue;
		SCOPED(close_fd) int tasks_fd = procfs_open_tasks(*pid);
		learn_threads(owners, process->proc.pid, tasks_fd, depth);
	}
	arrfree(pids);
}

static bool translate(struct owners *owners, const struct process *process, int proc_fd,
		      struct known_owner *owner)
{
	unsigned depth = owner_namespace_depth(process);
	if (!depth)
		owner->outer = owner->key.inner;
	if (!depth || owner_inner_id(proc_fd, owner->outer, depth) == owner->key.inner)
		return true;
	if (!pacer_is_due(&owners->searches, clock_now()))
		return false;
	int64_t start = clock_now();
	owner->outer = 0;
	learn_threads(owners, process->proc.pid, process->proc.tasks_fd, depth);
	if (!owner->outer)
		learn_namespace(owners, process, proc_fd, depth);
	pacer_charge(&owners->searches, PACE_OF_TABLES, clock_now() - start);
	return true;
}

static bool maps_same_file(int proc_fd, pid_t id, const struct mapping *wanted)
{
	struct task task = task_at(proc_fd, id);
	SCOPED(free_pointer) char *text = task_read_file(&task, "maps");
	struct strings paths = { 0 };
	struct mapping *mappings = text ? maps_parse(text, &paths) : NULL;
	bool found = false;
	vec_each(mapping, mappings)
		found |= mapping->inode == wanted->inode && mapping->device == wanted->device;
	arrfree(mappings);
	strings_release(&paths);
	return found;
}

// The ID may have passed to a stranger. A true owner shares the lock, or forked while it held it.
static bool could_own(const struct process *process, int proc_fd, pid_t id, uint64_t lock)
{
	struct task_stat stat;
	const struct mapping *mapping =
		maptree_find(space_maps(process->space), (struct live_addr){ lock });
	return (task_read_stat_of_leader(process->proc.pid, &stat) &&
		stat.parent == procfs_process_of(id)) ||
	       (mapping && mapping->inode && maps_same_file(proc_fd, id, mapping));
}

static enum owner_state examine(struct owners *owners, const struct process *process,
				struct known_owner *owner, uint64_t lock)
{
	SCOPED(close_fd) int proc_fd = descriptor_open(AT_FDCWD, "/proc", O_PATH);
	if (!translate(owners, process, proc_fd, owner))
		return OWNER_NONE;
	struct task_stat stat;
	if (task_read_stat_at(process->proc.tasks_fd, owner->outer, &stat))
		return task_is_dead(&stat) ? OWNER_EXITED : OWNER_THREAD;
	if (!task_read_stat_at(proc_fd, owner->outer, &stat))
		return task_is_gone(errno) ? OWNER_EXITED : OWNER_NONE;
	if (task_is_dead(&stat))
		return OWNER_EXITED;
	return could_own(process, proc_fd, owner->outer, lock) ? OWNER_ELSEWHERE : OWNER_NONE;
}

void owners_identify(struct owners *owners, const struct process *process, struct wait *wait)
{
	if (HASH_COUNT(owners->known) > MAX_KNOWN)
		owners_release(owners);
	struct known_owner *owner = entry_for(owners, process->proc.pid, wait->owner);
	if (!owner->checked_at || clock_now() - owner->checked_at > VERDICT_LIFE) {
		owner->state = examine(owners, process, owner, wait->address);
		owner->checked_at = clock_now();
	}
	wait->owner_state = owner->state;
	wait->owner = owner->state ? owner->outer : 0;
}

void owners_release(struct owners *owners)
{
	hash_release(owners->known, free);
}
