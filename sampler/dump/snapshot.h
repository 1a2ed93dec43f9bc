// Every thread's stack at one moment.
#pragma once

#include <time.h>

#include "resolve/image/names.h"
#include "resolve/runtime/task.h"
#include "sampler/capture/kernel.h"
#include "sampler/capture/method.h"
#include "sampler/dump/crash.h"
#include "sampler/dump/progress.h"
#include "sampler/wait/deadlock.h"
#include "sampler/wait/wait.h"

#define STOP_TIMED_OUT_TEXT                                                                        \
	"it did not stop in time, being busy in the kernel or without a CPU; raise --timeout"

// A process at the other end of a pipe or a local socket.
struct peer {
	pid_t pid;
	struct task_name name;
};

struct thread_snapshot {
	pid_t tid;
	struct task_name name;
	const char *runtime_name; // What its runtime calls it, or NULL.
	char state; // As ps shows it.
	bool waits_for_cpu; // Its state is 'R', but it spent most of the dump on a run queue.
	const char *
		wchan; // In a dump of all processes, where it is in uninterruptible sleep; or NULL.
	struct wait wait;
	struct task_syscall call; // That @wait describes, in a dump of a running process.
	struct peer *peers; // A vector of those that were found, by ID.
	struct progress progress;
	struct crash crash;
	enum capture_method method; // None in a core.
	struct trace trace;
	const char *obstacle; // Why there is no stack, or no better one; else NULL.
	bool obstacle_alone; // It is the whole reason, as a saved dump gave it.
};

// A file that a core's process had loaded, and that no file here matches, or one of a saved dump.
struct absent_file {
	const struct module *module;
	struct build_id build_id; // Empty if it is not known.
	enum name_detail detail;
	uint64_t link_base; // The address of its first segment, as the file states it.
};

struct snapshot {
	time_t taken_at;
	const char *system; // Such as "Linux 6.1.0"; NULL if it is not known.
	const char *reason; // Why it was taken, such as "still running after 60 s"; or NULL.
	pid_t pid;
	struct task_name name;
	const char *container; // Or its unit, in a dump of all processes; else NULL.
	pid_t parent; // 0 if it is not known.
	char **command; // A vector; NULL unless command lines were asked for.
	const struct arch *arch;
	struct thread_snapshot *threads; // A vector, by ID, but a crashed one first.
	struct deadlock *deadlocks; // A vector. One may run through other processes too.
	bool is_stuck; // Every thread waits on a futex that only another of them could wake.
	int64_t longest_pause;
	const char *note; // Something that bears on the whole process, or NULL.
	struct {
		const char *name, *version; // NULL if it has no runtime.
		const char *note; // Why that cannot be read, or NULL.
		struct task_list tasks;
	} runtime;
	double cpu_quota; // In CPUs, if its cgroup has been throttled; else 0.
	int throttled_percent; // Of the quota's periods.
	bool from_core;
	bool holds_locals; // It may hold the program's data.
	struct absent_file *absent; // A vector.
};

// Of @process, now, with no threads yet.
struct snapshot snapshot_begin(const struct process *process, bool with_command);

// A vector of the traces of its threads and of its tasks, which the caller frees.
struct trace **snapshot_list_traces(const struct snapshot *snapshot);

// NULL if there is none.
const struct thread_snapshot *snapshot_find_thread(const struct snapshot *snapshot, pid_t tid);

// As deadlocks_find(). The probe's threads are those of @snapshot.
struct deadlock *snapshot_find_deadlocks(const struct snapshot *snapshot,
					 const struct waiter_probe *probe);

// Its runtime's name for it is neither cut short nor, as the kernel's often is, the program's.
static inline const char *thread_snapshot_name(const struct thread_snapshot *thread)
{
	return thread->runtime_name ?: thread->name.text;
}

bool thread_snapshot_complete(const struct thread_snapshot *thread);

const char *thread_snapshot_state(const struct thread_snapshot *thread);

// "complete", or the reason. The caller frees it.
char *thread_snapshot_end(const struct thread_snapshot *thread);

void snapshot_release(struct snapshot *snapshot);
