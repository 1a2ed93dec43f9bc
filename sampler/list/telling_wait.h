// Peeks at a process's blocked threads, for the one wait that says most about it.
#pragma once

#include "sampler/capture/peek.h"
#include "sampler/wait/wait.h"

struct telling_wait {
	pid_t tid; // 0 if no thread was found waiting.
	struct task_name name;
	char state;
	struct wait wait;
	struct site *function; // That waits. It may be NULL.
};

// Zero-initialise all but the reader.
struct wait_search {
	struct wait_reader *reader;
	struct peek peek;
	struct trace trace;
};

bool wait_is_for_lock(const struct wait *wait);

/**
 * The wait of @stuck_tid, unless that is 0. Else a wait for a lock, among the first @max_threads;
 * else that of the first thread. An error means that peeks are refused.
 */
struct error *wait_search_run(struct wait_search *search, struct process *process, pid_t stuck_tid,
			      size_t max_threads, struct telling_wait *ret);
void wait_search_release(struct wait_search *search);
