// A first look at many processes, so that a dump of them all starts only on those that will answer.
#pragma once

#include "resolve/base/strings.h"
#include "sampler/target/task.h"

#define SURVEY_TOO_LATE "it was not reached in time; raise --timeout"

enum survey_result {
	SURVEY_READABLE,
	SURVEY_REFUSED,
	SURVEY_KERNEL, // A kernel thread. Only those in uninterruptible sleep are listed.
	SURVEY_FAILED, // It did not answer, or its dump failed.
	SURVEY_RESULTS
};

struct uninterruptible {
	pid_t tid;
	struct task_name name, wchan;
};

struct surveyed {
	pid_t pid;
	struct task_name name, container;
	enum survey_result result;
	const char *reason; // Why it is not in the dump, if it is refused or has failed.
	bool is_running;
	struct uninterruptible *uninterruptible; // A vector of its threads in that state.
};

struct survey {
	const char *cgroup; // As the user gave it; NULL for all processes.
	struct surveyed *processes; // A vector, by ID, without those that have exited.
	bool has_left_threads; // Some of ours are stuck in the kernel.
};

// Look at the sorted vector @pids, in a part of the time until @deadline. The reasons go to @pool.
struct survey survey_take(const pid_t *pids, int64_t deadline, struct strings *pool);

// NULL if there is none.
struct surveyed *survey_find(const struct survey *survey, pid_t pid);

void survey_release(struct survey *survey);
