// Our own descriptors.
#pragma once

#include <stdio.h>

#define DESCRIPTORS_USED_UP "all of livestack's descriptors are in use; raise ulimit -n"

size_t descriptor_limit(void);

// As openat() and dup(), but closed on exec. A failure for want of descriptors is remembered, since
// most callers take any failure for a thread that has ended or a file that is not there.
int descriptor_open(int dir_fd, const char *path, int flags);
int descriptor_copy(int fd);

// The same for the result of any other call that makes a descriptor. Returns @fd.
int descriptor_check(int fd);

// What to tell the user if there has been such a failure; else NULL.
const char *descriptor_shortage(void);

// A path for a descriptor, for calls that take nothing else.
struct descriptor_link {
	char path[40];
};

static inline struct descriptor_link descriptor_link(int fd)
{
	struct descriptor_link link;
	snprintf(link.path, sizeof(link.path), "/proc/thread-self/fd/%d", fd);
	return link;
}
