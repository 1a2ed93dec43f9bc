#include "sampler/wait/holders.h"

#include <fcntl.h>
#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"
#include "sampler/wait/file_lock.h"

#define MAX_CPU_TIME (200 * MILLISECOND) // Of one pass,
#define CPU_TIME_EACH (500 * MICROSECOND) // and this for each process that is dumped.
#define TIMEOUT_SHARE 25 // A longer --timeout allows this part of it.
#define CHECK_INTERVAL 64 // Descriptors between two readings of the clock.
#define PACE ((struct pace){ .share = 20, .burst = 2 * MAX_CPU_TIME })

struct wanted {
	uint64_t inode;
	struct holders *holders;
	mode_t access; // Of a pipe: what a descriptor of its other end allows.
	bool is_foreign; // Another user has made the pipe.
};

struct pass {
	int proc_fd;
	struct wanted *ends; // A vector of pipes and sockets, by inode.
	struct wanted *locks; // A vector.
	struct hidden_process {
		pid_t session;
		int64_t start_time;
	} * hidden; // A vector of the processes whose descriptors may not be read.
	int64_t deadline, cpu_limit;
	bool is_cut_short;
};

static bool must_end(struct pass *pass)
{
	pass->is_cut_short |= clock_now() > pass->deadline || clock_thread_cpu() > pass->cpu_limit;
	return pass->is_cut_short;
}

static void add_holder(struct holders *holders, pid_t pid)
{
	if (!arrlen(holders->pids) || arrlast(holders->pids) != pid)
		arrput(holders->pids, pid);
}

// The link's own mode says how the descriptor was opened.
static mode_t access_of(int dir_fd, const char *link)
{
	struct stat status;
	return fstatat(dir_fd, link, &status, AT_SYMLINK_NOFOLLOW) == 0
		       ? status.st_mode & (S_IRUSR | S_IWUSR)
		       : 0;
}

static void want(struct pass *pass, struct holders *holders)
{
	struct wanted wanted = { .inode = holders->wait->inode, .holders = holders };
	if (holders->wait->kind == WAIT_FILE_LOCK) {
		arrput(pass->locks, wanted);
		return;
	}
	if (holders->wait->kind == WAIT_PIPE) {
		char link[40];
		struct stat pipe;
		snprintf(link, sizeof(link), "%d/fd/%d", holders->task.tid, holders->wait->fd);
		mode_t own = access_of(holders->task.tasks_fd, link);
		// The descriptor may have been closed since, and its number used again.
		if (!own || fstatat(holders->task.tasks_fd, link, &pipe, 0) < 0 ||
		    pipe.st_ino != wanted.inode)
			return;
		wanted.access = own == (S_IRUSR | S_IWUSR) ? own : own ^ (S_IRUSR | S_IWUSR);
		wanted.is_foreign = pipe.st_uid != geteuid();
	}
	arrput(pass->ends, wanted);
}

static void match_end(const struct pass *pass, pid_t pid, const char *link, const char *target)
{
	bool is_pipe = string_starts_with(target, "pipe:[");
	if (!is_pipe && !string_starts_with(target, "socket:["))
		return;
	uint64_t inode = strtoull(strchr(target, '[') + 1, NULL, 10);
	size_t rank = sorted_rank(pass->ends, arrlenu(pass->ends), sizeof(*pass->ends), inode);
	for (mode_t access = 0; rank-- && pass->ends[rank].inode == inode;) {
		const struct wanted *wanted = &pass->ends[rank];
		if (is_pipe && !access)
			access = access_of(pass->proc_fd, link);
		if (is_pipe ? access & wanted->access : !wanted->access)
			add_holder(wanted->holders, pid);
	}
}

static void match_lock(const struct pass *pass, pid_t pid, int fd)
{
	char name[40];
	snprintf(name, sizeof(name), "%d/fdinfo/%d", pid, fd);
	SCOPED(free_pointer) char *fdinfo = procfs_read_all(pass->proc_fd, name);
	vec_each(wanted, pass->locks) {
		if (fdinfo && file_lock_is_listed(fdinfo, wanted->holders->wait))
			add_holder(wanted->holders, pid);
	}
}

// A leader that is exiting shows no descriptors, though its other threads may have them.
static void note_hidden(struct pass *pass, pid_t pid, bool was_refused)
{
	struct task_stat stat;
	if (task_read_stat_of_leader(pid, &stat) && !stat.is_kernel_thread &&
	    (stat.is_exiting ? !tasks_are_ending(pid) : was_refused))
		arrput(pass->hidden, ((struct hidden_process){ getsid(pid), stat.start_time }));
}

// This rules out the kernel's threads, which have no descriptors, more cheaply than their states
// do.
static bool has_one_thread(const struct pass *pass, pid_t pid)
{
	char name[24];
	snprintf(name, sizeof(name), "%d/task", pid);
	return tasks_count_at(pass->proc_fd, name) == 1;
}

static void search_process(struct pass *pass, pid_t pid)
{
	char link[40];
	snprintf(link, sizeof(link), "%d/fd", pid);
	errno = 0;
	int *fds = procfs_list(pass->proc_fd, link);
	bool is_hidden = !fds && errno;
	vec_each(fd, fds) {
		if (is_hidden || ((fd - fds + 1) % CHECK_INTERVAL == 0 && must_end(pass)))
			break;
		char target[40] = "";
		snprintf(link, sizeof(link), "%d/fd/%d", pid, *fd);
		if (readlinkat(pass->proc_fd, link, target, sizeof(target) - 1) < 0)
			is_hidden = errno != ENOENT;
		else if (target[0] != '/')
			match_end(pass, pid, link, target);
		else if (pass->locks)
			match_lock(pass, pid, *fd);
	}
	if (is_hidden || (!fds && !has_one_thread(pass, pid)))
		note_hidden(pass, pid, is_hidden);
	arrfree(fds);
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void search_all(struct pass *pass, const pid_t *likely, bool others_too)
{
	pid_t *done = NULL;
	vec_each(pid, likely) {
		if (!must_end(pass))
			search_process(pass, *pid);
		arrput(done, *pid);
	}
	vec_sort(done, compare_ids);
	pid_t *pids = others_too ? procfs_list(pass->proc_fd, ".") : NULL;
	pass->is_cut_short |= !pids;
	vec_each(pid, pids) {
		if (!(done && bsearch(pid, done, arrlenu(done), sizeof(*pid), compare_ids)) &&
		    !must_end(pass))
			search_process(pass, *pid);
	}
	arrfree(pids);
	arrfree(done);
}

// What a process of ours has opened reaches a hidden one by inheritance, as through sudo.
static bool may_be_hidden(const struct pass *pass, const struct wanted *wanted)
{
	if (!pass->hidden || wanted->is_foreign)
		return pass->hidden;
	vec_each(pid, wanted->holders->pids) {
		struct task_stat stat;
		pid_t session = getsid(*pid);
		if (!task_read_stat_of_leader(*pid, &stat))
			return true;
		vec_each(hidden, pass->hidden) {
			if (hidden->session == session && hidden->start_time >= stat.start_time)
				return true;
		}
	}
	return false;
}

static void conclude(const struct pass *pass, struct wanted *list)
{
	vec_each(wanted, list) {
		vec_sort(wanted->holders->pids, compare_ids);
		wanted->holders->is_complete = !pass->is_cut_short && !may_be_hidden(pass, wanted);
	}
	arrfree(list);
}

void holders_find(struct holders *const *searches, const pid_t *likely, struct pacer *pacer,
		  int64_t deadline)
{
	if (!arrlen(searches))
		return;
	int64_t cpu_before = clock_thread_cpu();
	SCOPED(close_fd) int proc_fd = descriptor_open(AT_FDCWD, "/proc", O_PATH);
	int64_t allowed = MAX(MAX_CPU_TIME, (deadline - clock_now()) / TIMEOUT_SHARE);
	struct pass pass = { proc_fd, .deadline = deadline,
			     .cpu_limit = cpu_before + allowed + arrlen(likely) * CPU_TIME_EACH };
	vec_each(search, searches) {
		vec_clear((*search)->pids);
		(*search)->is_complete = false;
		want(&pass, *search);
	}
	vec_sort(pass.ends, compare_leading_key);
	search_all(&pass, likely, pacer_is_due(pacer, clock_now()));
	conclude(&pass, pass.ends);
	conclude(&pass, pass.locks);
	arrfree(pass.hidden);
	pacer_charge(pacer, PACE, clock_thread_cpu() - cpu_before);
}
