// Finds the thread whose ID a lock holds. That ID counts in the target's PID namespace.
#pragma once

#include "resolve/base/pacer.h"
#include "sampler/target/process.h"
#include "sampler/wait/wait_data.h"

// Zero-initialise it.
struct owners {
	struct known_owner *known; // A hash map.
	struct pacer searches;
};

// Turn the owner of @wait into an ID of ours, or into 0, and set its state.
void owners_identify(struct owners *owners, const struct process *process, struct wait *wait);
void owners_release(struct owners *owners);

// How many PID namespaces lie between ours and that of @process.
unsigned owner_namespace_depth(const struct process *process);

// The ID at that depth of @id, an entry of @dir_fd; 0 if it has gone.
pid_t owner_inner_id(int dir_fd, pid_t id, unsigned depth);
