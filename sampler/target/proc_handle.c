#include "sampler/target/proc_handle.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"

char *proc_handle_read_link(const struct proc_handle *proc, const char *name)
{
	return procfs_read_link(proc->dir_fd, name);
}

struct map_file_name proc_handle_map_file(struct live_addr start, struct live_addr end)
{
	struct map_file_name name;
	snprintf(name.text, sizeof(name.text), "map_files/%" PRIx64 "-%" PRIx64, start.v, end.v);
	return name;
}

// /proc/TID is not listed, but unlike /proc/PID/task/TID it has map_files.
static bool enter_thread(struct proc_handle *proc, pid_t tid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", tid);
	SCOPED(close_fd) int fd = descriptor_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
	char target[8];
	// The second check shows that the ID had not passed to another process.
	if (fd < 0 || readlinkat(fd, "exe", target, sizeof(target)) < 0 ||
	    faccessat(proc->tasks_fd, path + strlen("/proc/"), F_OK, 0) < 0)
		return false;
	close_fd(&proc->dir_fd);
	proc->dir_fd = take_fd(&fd);
	return true;
}

static bool enter_any_thread(struct proc_handle *proc)
{
	if (enter_thread(proc, proc->pid))
		return true;
	pid_t *tids = procfs_list(proc->tasks_fd, ".");
	bool entered = false;
	int code = ESRCH;
	// An exiting thread's files belong to root, so only a refusal by all threads counts.
	for (ptrdiff_t i = 0; i < arrlen(tids) && !entered; i++) {
		entered = enter_thread(proc, tids[i]);
		code = errno;
	}
	arrfree(tids);
	errno = code;
	return entered;
}

static void read_view(struct proc_handle *proc)
{
	SCOPED(free_pointer) char *status = procfs_read_all(proc->dir_fd, "status");
	if (status) {
		proc->view.user = (struct user){ (uid_t)procfs_status_number(status, "Uid", 3),
						 (gid_t)procfs_status_number(status, "Gid", 3) };
		long inner_pid = procfs_status_number(status, "NStgid", UINT_MAX);
		proc->inner_pid = inner_pid ? (pid_t)inner_pid : proc->pid;
	}
	SCOPED(close_fd) int root_fd = descriptor_open(proc->dir_fd, "root", O_PATH);
	if (root_fd >= 0) {
		close_fd(&proc->view.root_fd);
		proc->view.root_fd = file_is_own_root(root_fd) ? -1 : take_fd(&root_fd);
	}
	SCOPED(free_pointer) char *root = proc_handle_read_link(proc, "root");
	free(proc->root_prefix);
	proc->root_prefix = xstrdup(root && root[1] ? root : "");
}

bool proc_handle_open_memory(struct proc_handle *proc)
{
	if (!enter_any_thread(proc))
		return false;
	close_fd(&proc->mem_fd);
	proc->mem_fd = descriptor_open(proc->dir_fd, "mem", O_RDONLY);
	proc->mem_refusal = proc->mem_fd < 0 ? errno : 0;
	proc->mem_stale = false;
	return true;
}

bool proc_handle_connect(struct proc_handle *proc)
{
	if (!proc_handle_open_memory(proc))
		return false;
	read_view(proc);
	return true;
}

void proc_handle_disconnect(struct proc_handle *proc)
{
	close_fd(&proc->tasks_fd);
	close_fd(&proc->dir_fd);
	close_fd(&proc->mem_fd);
	close_fd(&proc->view.root_fd);
}

void proc_handle_close(struct proc_handle *proc)
{
	proc_handle_disconnect(proc);
	free(TAKE(proc->root_prefix));
	maptree_clear(&proc->remote);
}

void proc_handle_distrust(struct proc_handle *proc, const struct maptree *maps, dev_t device)
{
	for (const struct mapping *at = maptree_first_from(maps, (struct live_addr){ 0 }); at;
	     at = maptree_first_from(maps, at->end)) {
		if (at->inode && at->device == device)
			maptree_insert(&proc->remote, at);
	}
}

static bool is_resident(const struct proc_handle *proc, uint64_t page)
{
	SCOPED(close_fd) int fd = descriptor_open(proc->dir_fd, "pagemap", O_RDONLY);
	uint64_t entry = 0;
	return pread(fd, &entry, sizeof(entry), (off_t)(page * sizeof(entry))) > 0 && entry >> 63;
}

// How many of the @size bytes at @address can be read without a server.
static size_t size_at_hand(const struct proc_handle *proc, struct live_addr address, size_t size)
{
	uint64_t page_size = (uint64_t)getpagesize();
	for (uint64_t at = address.v; proc->remote.entries && at - address.v < size;
	     at += page_size - at % page_size) {
		if (maptree_find(&proc->remote, (struct live_addr){ at }) &&
		    !is_resident(proc, at / page_size))
			return at - address.v;
	}
	return size;
}

size_t proc_handle_read(struct proc_handle *proc, struct live_addr address, void *buffer,
			size_t size)
{
	if (proc->mem_fd < 0 || address.v > INT64_MAX)
		return 0;
	size = size_at_hand(proc, address, size);
	// The descriptor reads as empty once the address space that it was opened on has gone.
	ssize_t length = pread(proc->mem_fd, buffer, size, (off_t)address.v);
	proc->mem_stale |= length == 0 && size;
	return (size_t)MAX(length, 0);
}
