#include "sampler/target/task.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"

#define KERNEL_THREAD_FLAG 0x00200000 // PF_KTHREAD
#define EXITING_FLAG 0x00000004 // PF_EXITING
#define ONLY_FORKED_FLAG 0x00000040 // PF_FORKNOEXEC
#define DUMPS_CORE_FLAG 0x00000200 // PF_DUMPCORE
#define SCHEDULER_CLOCK 2 // CPUCLOCK_SCHED

// Fields of the stat file, numbered as in proc(5).
enum {
	STAT_FIRST_NUMBER = 4,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_CMINFLT = 11,
	STAT_UTIME = 14,
	STAT_STIME = 15,
	STAT_CUTIME = 16,
	STAT_CSTIME = 17,
	STAT_START = 22,
	STAT_CODE_START = 26,
	STAT_STACK_START = 28,
	STAT_CPU = 39,
	STAT_POLICY = 41
};

struct task_path {
	char text[64];
};

static struct task_path path_of(const struct task *task, const char *name)
{
	struct task_path path;
	// /proc/TID/stat would add up the times of all threads.
	if (task->tasks_fd == AT_FDCWD)
		snprintf(path.text, sizeof(path.text), "/proc/%d/task/%d/%s", task->tid, task->tid,
			 name);
	else
		snprintf(path.text, sizeof(path.text), "%d/%s", task->tid, name);
	return path;
}

static bool read_short(const struct task *task, int kept_fd, const char *name, char *buffer,
		       size_t size)
{
	return kept_fd >= 0 ? procfs_pread(kept_fd, buffer, size)
			    : procfs_read(task->tasks_fd, path_of(task, name).text, buffer, size);
}

struct task task_at(int tasks_fd, pid_t tid)
{
	return (struct task){ tid, tasks_fd, -1, -1, -1 };
}

void task_keep_open(struct task *task)
{
	task->schedstat_fd =
		openat(task->tasks_fd, path_of(task, "schedstat").text, O_RDONLY | O_CLOEXEC);
	task->syscall_fd =
		openat(task->tasks_fd, path_of(task, "syscall").text, O_RDONLY | O_CLOEXEC);
}

void task_keep_stat_open(struct task *task)
{
	task->stat_fd = openat(task->tasks_fd, path_of(task, "stat").text, O_RDONLY | O_CLOEXEC);
}

void task_close(struct task *task)
{
	close_fd(&task->stat_fd);
	close_fd(&task->schedstat_fd);
	close_fd(&task->syscall_fd);
}

bool task_is_gone(int code)
{
	// EBADF: its process had gone before we could open its directory.
	return code == ESRCH || code == ENOENT || code == EBADF;
}

bool task_read_stat(const struct task *task, struct task_stat *ret)
{
	char text[1024];
	if (!read_short(task, task->stat_fd, "stat", text, sizeof(text)))
		return false;
	// The name may hold anything, parentheses too.
	const char *name = strchr(text, '(');
	char *rest = strrchr(text, ')');
	if (!name || !rest || rest < name || strlen(rest) < 3) {
		errno = EINVAL;
		return false;
	}
	*ret = (struct task_stat){ .state = rest[2] };
	memcpy(ret->name.text, name + 1, MIN((size_t)(rest - name - 1), TASK_NAME_SIZE - 1));
	rest += 3;
	int64_t fields[STAT_POLICY + 1];
	for (unsigned i = STAT_FIRST_NUMBER; i <= STAT_POLICY; i++)
		fields[i] = strtoll(rest, &rest, 10);
	int64_t tick = SECOND / sysconf(_SC_CLK_TCK);
	ret->parent = (pid_t)fields[STAT_PARENT];
	ret->is_kernel_thread = fields[STAT_FLAGS] & KERNEL_THREAD_FLAG;
	ret->is_exiting = fields[STAT_FLAGS] & EXITING_FLAG;
	ret->only_forked = fields[STAT_FLAGS] & ONLY_FORKED_FLAG;
	ret->dumps_core = fields[STAT_FLAGS] & DUMPS_CORE_FLAG;
	ret->user_time = fields[STAT_UTIME] * tick;
	ret->system_time = fields[STAT_STIME] * tick;
	ret->reaped_time = (fields[STAT_CUTIME] + fields[STAT_CSTIME]) * tick;
	ret->has_reaped = fields[STAT_CMINFLT];
	ret->start_time = fields[STAT_START] * tick;
	for (unsigned i = STAT_CODE_START; i <= STAT_STACK_START; i++)
		ret->layout = ret->layout * 1021 + (uint64_t)fields[i];
	ret->minor_faults = (uint64_t)fields[STAT_MINOR_FAULTS];
	ret->real_time = fields[STAT_POLICY] == SCHED_FIFO || fields[STAT_POLICY] == SCHED_RR ||
			 fields[STAT_POLICY] == SCHED_DEADLINE;
	ret->cpu = (int)fields[STAT_CPU];
	return true;
}

bool task_read_stat_at(int tasks_fd, pid_t tid, struct task_stat *ret)
{
	struct task task = task_at(tasks_fd, tid);
	return task_read_stat(&task, ret);
}

// /proc/PID/stat would add up the times of all threads.
bool task_read_stat_of_leader(pid_t pid, struct task_stat *ret)
{
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(pid);
	return tasks_fd >= 0 && task_read_stat_at(tasks_fd, pid, ret);
}

char *task_read_file(const struct task *task, const char *name)
{
	return procfs_read_all(task->tasks_fd, path_of(task, name).text);
}

char *task_read_link(const struct task *task, const char *name)
{
	return procfs_read_link(task->tasks_fd, path_of(task, name).text);
}

bool task_read_transferred(const struct task *task, uint64_t *ret)
{
	SCOPED(free_pointer) char *io = task_read_file(task, "io");
	*ret = strtoull(procfs_status_field(io, "rchar"), NULL, 10) +
	       strtoull(procfs_status_field(io, "wchar"), NULL, 10);
	return io;
}

struct task_name task_read_wchan(const struct task *task)
{
	struct task_name name = { "" };
	struct task_stat stat;
	SCOPED(free_pointer) char *text = task_read_file(task, "wchan");
	if (text && strcmp(text, "0") != 0 && task_read_stat(task, &stat) && stat.state == 'D')
		snprintf(name.text, sizeof(name.text), "%s", text);
	return name;
}

uint64_t task_count_waits(const struct task *task)
{
	SCOPED(free_pointer) char *status = task_read_file(task, "status");
	return (uint64_t)procfs_status_number(status, "voluntary_ctxt_switches", 0);
}

// Without scheduler accounting in the kernel, the file is missing or all zeros.
static bool estimate_schedstat(const struct task *task, struct schedstat *ret)
{
	struct task_stat stat;
	SCOPED(free_pointer) char *status = task_read_file(task, "status");
	if (!status || !task_read_stat(task, &stat))
		return false;
	long switches = procfs_status_number(status, "voluntary_ctxt_switches", 0) +
			procfs_status_number(status, "nonvoluntary_ctxt_switches", 0);
	// These count leaving the CPU, so being on it must count as well.
	*ret = (struct schedstat){ stat.user_time + stat.system_time, 0,
				   (uint64_t)switches + (stat.state == 'R') };
	return true;
}

// A thread that has yet to run has only zeros as well, but we ourselves have run.
static bool kernel_counts_slices(void)
{
	char text[80];
	return procfs_read(AT_FDCWD, "/proc/self/schedstat", text, sizeof(text)) &&
	       strcmp(text, "0 0 0\n") != 0;
}

bool task_read_schedstat(const struct task *task, struct schedstat *ret)
{
	char text[80];
	if (!read_short(task, task->schedstat_fd, "schedstat", text, sizeof(text)))
		return errno == ENOENT && estimate_schedstat(task, ret);
	char *rest;
	ret->running = strtoll(text, &rest, 10);
	ret->ready = strtoll(rest, &rest, 10);
	ret->slices = strtoull(rest, NULL, 10);
	return ret->slices || kernel_counts_slices() || estimate_schedstat(task, ret);
}

static const char *sched_field(const char *fields, const char *key)
{
	const char *line = fields ? strstr(fields, key) : NULL;
	const char *colon = line ? strchr(line, ':') : NULL;
	return colon ? colon + 1 : NULL;
}

static bool read_switches(int dir_fd, const char *path, struct task_switches *ret)
{
	char text[4096];
	if (!procfs_read(dir_fd, path, text, sizeof(text)))
		return false;
	// The thread's name comes first, and is too short to imitate the rule below it.
	const char *fields = strstr(text, "--------------------\n");
	const char *start = sched_field(fields, "\nse.exec_start ");
	const char *switches = sched_field(fields, "\nnr_switches ");
	if (!start || !switches)
		return false;
	char *rest;
	ret->accounted_at = strtoll(start, &rest, 10) * MILLISECOND;
	ret->accounted_at += *rest == '.' ? strtoll(rest + 1, NULL, 10) : 0;
	ret->departures = strtoull(switches, NULL, 10);
	return true;
}

bool task_read_switches(const struct task *task, struct task_switches *ret)
{
	return read_switches(task->tasks_fd, path_of(task, "sched").text, ret);
}

bool task_read_own_switches(struct task_switches *ret)
{
	return read_switches(AT_FDCWD, "/proc/thread-self/sched", ret);
}

bool task_read_syscall(const struct task *task, struct task_syscall *ret)
{
	char text[256];
	if (!read_short(task, task->syscall_fd, "syscall", text, sizeof(text)))
		return false;
	*ret = (struct task_syscall){ .running = text[0] == 'r', .number = -1 };
	if (ret->running)
		return true;
	char *rest;
	ret->number = strtol(text, &rest, 10);
	for (unsigned i = 0; ret->number >= 0 && i < SYSCALL_ARGUMENTS; i++)
		ret->arguments[i] = strtoull(rest, &rest, 16);
	ret->sp = strtoull(rest, &rest, 16);
	ret->pc = strtoull(rest, NULL, 16);
	return true;
}

void task_read_fd(const struct task *task, int fd, char *buffer, size_t size)
{
	char name[20];
	snprintf(name, sizeof(name), "fd/%d", fd);
	ssize_t length = readlinkat(task->tasks_fd, path_of(task, name).text, buffer, size - 1);
	buffer[MAX(length, 0)] = '\0';
}

size_t tasks_count_at(int dir_fd, const char *name)
{
	struct stat status;
	bool found = fstatat(dir_fd, name, &status, AT_EMPTY_PATH) == 0;
	return found && status.st_nlink > 2 ? status.st_nlink - 2 : 0;
}

size_t tasks_count(int tasks_fd)
{
	return tasks_count_at(tasks_fd, "");
}

int64_t tasks_cpu_time(pid_t pid)
{
	// As clock_getcpuclockid() makes it, which would take a system call of its own.
	clockid_t clock = (clockid_t)(~(unsigned)pid << 3 | SCHEDULER_CLOCK);
	struct timespec time;
	return clock_gettime(clock, &time) == 0 ? time.tv_sec * SECOND + time.tv_nsec : -1;
}

static bool seem_exited(int tasks_fd, pid_t pid)
{
	// The count comes first: while another thread execs, the leader is briefly dead, or gone.
	if (tasks_count(tasks_fd) > 1)
		return false;
	struct task_stat stat;
	if (task_read_stat_at(tasks_fd, pid, &stat))
		return task_is_dead(&stat);
	// A link is read without a descriptor, and a thread that has exited has no executable.
	char target[1];
	if (errno == EMFILE &&
	    readlinkat(tasks_fd, path_of(&(struct task){ .tid = pid }, "exe").text, target, 1) > 0)
		return false;
	return task_is_gone(errno);
}

// Twice, since reading the state can wait out one exec and so run into the next.
bool tasks_have_exited(int tasks_fd, pid_t pid)
{
	for (int look = 0; look < 2; look++) {
		if (!seem_exited(tasks_fd, pid))
			return false;
	}
	return true;
}

static bool seem_ending(int tasks_fd)
{
	errno = 0;
	pid_t *tids = procfs_list(tasks_fd, ".");
	bool ending = tids || !errno || task_is_gone(errno);
	for (size_t i = 0; ending && i < arrlenu(tids); i++) {
		struct task_stat stat;
		ending = task_read_stat_at(tasks_fd, tids[i], &stat) ? stat.is_exiting
								     : task_is_gone(errno);
	}
	arrfree(tids);
	return ending;
}

// Twice, since a thread that calls exec changes its ID, and so looks gone once.
bool tasks_are_ending(pid_t pid)
{
	SCOPED(close_fd) int tasks_fd = procfs_open_tasks(pid);
	if (tasks_fd < 0)
		return task_is_gone(errno);
	for (int look = 0; look < 2; look++) {
		if (!seem_ending(tasks_fd))
			return false;
	}
	return true;
}

const char *task_state_text(char state)
{
	switch (state) {
	case 'R':
		return "running";
	case 'D':
		return "uninterruptible";
	case 'T':
		return "stopped";
	case 't':
		return "traced";
	case 'Z':
	case 'X':
		return "exited";
	default:
		return "sleeping";
	}
}

bool task_matches(const char *pattern, pid_t tid, const char *name)
{
	if (!pattern)
		return true;
	char number[16];
	snprintf(number, sizeof(number), "%d", tid);
	return strcmp(pattern, number) == 0 || fnmatch(pattern, name, 0) == 0;
}

struct error *task_no_match(const char *pattern, pid_t pid)
{
	return error_new(ESRCH, "no thread of process %d matches '%s'; list them with ps -T -p %d",
			 pid, pattern, pid);
}
