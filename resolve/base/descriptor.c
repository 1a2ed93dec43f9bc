#include "resolve/base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>

// Like the descriptors themselves, it belongs to all threads.
static atomic_bool ran_out;

size_t descriptor_limit(void)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	return files.rlim_cur;
}

int descriptor_check(int fd)
{
	if (fd < 0 && errno == EMFILE)
		ran_out = true;
	return fd;
}

int descriptor_open(int dir_fd, const char *path, int flags)
{
	return descriptor_check(openat(dir_fd, path, flags | O_CLOEXEC));
}

int descriptor_copy(int fd)
{
	return descriptor_check(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

const char *descriptor_shortage(void)
{
	return ran_out ? "all descriptors were in use, so something is missing; raise ulimit -n"
		       : NULL;
}
