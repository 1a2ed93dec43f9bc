// Our own descriptors.
#pragma once

#include <stdio.h>
#include <sys/resource.h>

static inline size_t descriptor_limit(void)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	return files.rlim_cur;
}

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
