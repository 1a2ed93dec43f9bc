// What /proc tells of threads, without disturbing them.
#pragma once

#include <sys/types.h>

#include "resolve/arch/arch.h"
#include "resolve/base/error.h"

#define TASK_NAME_SIZE 16 // In the kernel.

struct task {
	pid_t tid;
	int tasks_fd; // /proc/PID/task, borrowed; or AT_FDCWD, to go by the ID alone.
	int schedstat_fd, syscall_fd, stat_fd; // -1 unless they are kept open.
};

struct task_name {
	char text[64]; // A runtime's name for a thread may be longer than the kernel's.
};

struct task_stat {
	struct task_name name;
	char state; // As ps shows it.
	pid_t parent;
	bool is_kernel_thread;
	bool is_exiting; // It will never return to its program.
	bool only_forked; // It has not called exec since.
	bool dumps_core; // It is the thread that took the fatal signal.
	bool real_time; // Its scheduling policy puts it before all ordinary threads.
	int cpu; // Where it last ran.
	uint64_t minor_faults;
	int64_t user_time, system_time;
	bool has_reaped; // Its process has waited for a child.
	int64_t reaped_time; // The CPU time of such children.
	int64_t start_time; // Since boot.
	uint64_t layout; // Of its program's code and stack, which an exec changes.
};

struct schedstat {
	int64_t running; // Lags by up to a scheduler tick while the thread is on a CPU.
	int64_t ready; // Waiting for a CPU.
	uint64_t slices; // How often it was scheduled in.
};

// From the sched file, which a kernel before 6.15 has only with CONFIG_SCHED_DEBUG.
struct task_switches {
	uint64_t departures; // How often it was scheduled out.
	int64_t accounted_at; // By its CPU's own clock. For a thread off the CPU, when it left.
};

struct task_syscall {
	bool running; // If so, the rest is not known.
	long number; // -1 if it is blocked outside any system call.
	uint64_t arguments[SYSCALL_ARGUMENTS];
	uint64_t sp, pc;
};

struct task task_at(int tasks_fd, pid_t tid);

// Kept descriptors make reads three times cheaper, and can never reach a later thread of that ID.
void task_keep_open(struct task *task);
void task_keep_stat_open(struct task *task);
void task_close(struct task *task);

// These fail with errno set; task_is_gone() says whether that means the thread has ended.
bool task_read_stat(const struct task *task, struct task_stat *ret);
bool task_read_stat_at(int tasks_fd, pid_t tid, struct task_stat *ret);
bool task_read_stat_of_leader(pid_t pid, struct task_stat *ret);
bool task_read_schedstat(const struct task *task, struct schedstat *ret);
bool task_read_switches(const struct task *task, struct task_switches *ret);
bool task_read_own_switches(struct task_switches *ret);
bool task_read_syscall(const struct task *task, struct task_syscall *ret);
bool task_read_transferred(const struct task *task, uint64_t *ret); // Bytes read and written.
bool task_is_gone(int code);

// Any other of its files, or where one of its links leads. The caller frees it; NULL on failure.
char *task_read_file(const struct task *task, const char *name);
char *task_read_link(const struct task *task, const char *name);

// The kernel's function that it is in uninterruptible sleep in; "" if it is not, or that is hidden.
struct task_name task_read_wchan(const struct task *task);

// How often it gave up the CPU by itself, or 0.
uint64_t task_count_waits(const struct task *task);

// The target of one of its descriptors, such as "pipe:[1234]"; "" if that cannot be read.
void task_read_fd(const struct task *task, int fd, char *buffer, size_t size);

static inline bool task_is_dead(const struct task_stat *stat)
{
	return stat->state == 'Z' || stat->state == 'X';
}

// The threads in a /proc/PID/task. A leader that has exited still counts.
size_t tasks_count(int tasks_fd);
size_t tasks_count_at(int dir_fd, const char *name);

// The CPU time of all threads of the process @pid, which anyone may read. -1 if there is none.
int64_t tasks_cpu_time(pid_t pid);

// Whether no thread of @pid lives. Its leader alone may have exited long ago.
bool tasks_have_exited(int tasks_fd, pid_t pid);

// Whether every thread of @pid is known to be on its way out. What cannot be read goes on.
bool tasks_are_ending(pid_t pid);

const char *task_state_text(char state);

// Whether a thread of this ID and name is one that --thread asks for. @pattern may be NULL.
bool task_matches(const char *pattern, pid_t tid, const char *name);
struct error *task_no_match(const char *pattern, pid_t pid);
