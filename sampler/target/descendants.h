// Finds the descendants of processes, by listing /proc.
#pragma once

#include <stdint.h>
#include <sys/types.h>

// Remembers the processes that it has seen, so that each is read once. Zero-initialise it.
struct descendants {
	struct counted *counted; // A hash map.
	unsigned round;
	int64_t counted_at;
	long newest_pid, task_count; // Of the whole system, just before then.
	pid_t *deferred; // A vector.
};

/**
 * Add to the vector @pids the descendants of its processes that have appeared since the last
 * call, parents first. livestack is nobody's descendant, but may be in @pids.
 */
void descendants_add(struct descendants *descendants, pid_t **pids);

// Have the next call add @pid again, if it is still there, and so look for its children too.
void descendants_defer(struct descendants *descendants, pid_t pid);

void descendants_release(struct descendants *descendants);
