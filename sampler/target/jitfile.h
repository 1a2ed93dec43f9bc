// Follows the /tmp/perf-PID.map that a runtime writes, in the target's own namespaces.
#pragma once

#include "resolve/space/space.h"
#include "sampler/target/proc_handle.h"

// Zero-initialise it.
struct jitfile {
	ino_t inode;
	off_t consumed;
	unsigned long tail; // A checksum of the last bytes consumed.
	struct timespec written;
	int64_t checked_at, next_check;
	const char *problem; // Why a file that is there is not used, or not all of it.
};

// Feed what has been added since the last call to @space. Returns whether there was any.
bool jitfile_follow(struct jitfile *file, const struct proc_handle *proc, struct space *space);
