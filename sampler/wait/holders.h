// Finds the processes that hold the other end of a pipe or a socket, or a lock on a file.
#pragma once

#include "resolve/base/pacer.h"
#include "sampler/target/task.h"
#include "sampler/wait/wait_data.h"

// The search for one wait.
struct holders {
	struct task task; // That waits.
	const struct wait *wait;
	pid_t *pids; // A vector, by ID. The caller frees it.
	bool is_complete; // No process that could not be looked into is likely to be one more.
};

static inline bool holders_can_be_sought(const struct wait *wait)
{
	return wait->kind == WAIT_FILE_LOCK ? wait->owner != 0 : wait->inode != 0;
}

/**
 * Fill in each of the vector @searches, in one pass over the descriptors of all processes. The pass
 * is bounded, so the processes in the vector @likely come first. It ends after those unless @pacer
 * is due.
 */
void holders_find(struct holders *const *searches, const pid_t *likely, struct pacer *pacer,
		  int64_t deadline);
