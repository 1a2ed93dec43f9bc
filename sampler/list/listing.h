// The processes of the machine at one moment, as plain data.
#pragma once

#include "sampler/target/task.h"

#define BUSY_CPU 0.02 // Of a CPU.
#define STARVED_WAITING 0.5
#define CPU_PARTS 4

// A thread that stands for one of CPU_PARTS equal parts of its process's CPU time.
struct cpu_part {
	pid_t tid; // 0 if no thread ran.
	double cpu; // Of the whole thread.
};

// Loads are in CPUs, over the time since the reading before.
struct process_activity {
	struct task_name name;
	char state; // Of the leader; 0 if it could not be read yet.
	bool is_kernel_thread;
	pid_t parent;
	uid_t uid;
	int64_t start_time; // Since boot. With the ID, it tells a process from all others.
	int64_t cpu_time;
	uint64_t resident; // Bytes.
	double cpu, waiting; // On a CPU, and for one.
	double kernel_share; // Of its latest CPU time; 0 until there is enough of that to tell.
	unsigned threads, running, uninterruptible;
	pid_t stuck_tid; // A thread in uninterruptible sleep, or 0.
	struct task_name kernel_function; // Where that sleeps; "" if we may not know.
	struct cpu_part parts[CPU_PARTS];
};

static inline bool activity_is_starved(const struct process_activity *activity)
{
	return activity->waiting >= STARVED_WAITING;
}

// Such a process is sampled, and any other is peeked at.
static inline bool activity_is_busy(const struct process_activity *activity)
{
	return activity->cpu >= BUSY_CPU || activity_is_starved(activity);
}

// A leader may exit long before its other threads.
static inline bool activity_has_exited(const struct process_activity *activity)
{
	return (activity->state == 'Z' || activity->state == 'X') && activity->threads <= 1;
}

struct listed_process {
	pid_t pid;
	struct process_activity activity;
	struct task_name user, container;
	char *command; // NULL if it has none, or if that could not be read yet.
	bool is_being_read; // A read of one of its files in /proc has not returned.
	bool is_silent; // And that has lasted long.
};

// Never 0.
static inline uint64_t listed_process_key(const struct listed_process *process)
{
	// IDs have 22 bits, and the kernel gives times of start in ticks of a millisecond or more.
	return (uint64_t)(process->activity.start_time / 1000000) << 22 | (uint64_t)process->pid;
}

// In nanoseconds, of all its threads; 0 if it has gone. This needs no permission, and is cheap.
int64_t process_cpu_time(pid_t pid);

// Whether @pid is still the process that started at that time. This may block.
bool process_started_at(pid_t pid, int64_t start_time);

// Shares are of all CPUs together. A negative figure is not known.
struct machine_load {
	unsigned cpus;
	double user, system, io_wait, stolen;
	double forks; // A second.
	double averages[3];
	uint64_t memory, memory_used, swap_used; // Bytes.
	double cpu_pressure, io_pressure, memory_pressure; // Per cent of the last ten seconds.
};

struct listing {
	struct listed_process *processes; // A vector, by ID.
	struct machine_load load;
};

void listing_release(struct listing *listing);

// NULL if it is not there.
const struct listed_process *listing_find(const struct listing *listing, pid_t pid);
