// The processes that --all or --cgroup stands for.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "resolve/base/error.h"
#include "sampler/target/task.h"

struct process_scope {
	char *directory; // Of a cgroup; NULL for every process.
};

/**
 * @cgroup is a directory, a path as in /proc/PID/cgroup, or a name as container.h gives them, where
 * ".service" may be left out. NULL stands for every process. Release @ret even on failure.
 */
struct error *scope_open(const char *cgroup, struct process_scope *ret);
void scope_release(struct process_scope *scope);

/**
 * Its processes now, with those of the cgroups below it and without livestack, as a sorted vector
 * that the caller frees. Kernel threads are among them, and so are those that may not be traced.
 */
pid_t *scope_list(const struct process_scope *scope);

// Such as "all processes" or "nginx.service".
struct task_name scope_title(const struct process_scope *scope);

// Whether perf events for each CPU may stand for it. Those of the whole machine may not in a PID
// namespace other than the first, where they would sample processes that we cannot see.
bool scope_suits_cpu_events(const struct process_scope *scope);
