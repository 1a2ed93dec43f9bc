// The container or systemd unit that a process is in, by its cgroup.
#pragma once

#include "sampler/target/task.h"

/**
 * The container that the cgroup at @path lies in, as "docker:3f2a1b4c5d6e" or "lxc:web"; or else
 * its innermost unit, as "nginx.service"; or else @path itself. The root gives "". A name that is
 * too long loses its middle.
 */
struct task_name container_of_cgroup(const char *path);

// The same from the text of /proc/PID/cgroup, and from that file. "" if it cannot be read.
struct task_name container_parse(const char *cgroups);
struct task_name container_read(pid_t pid);
