#include "resolve/base/private_dir.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "resolve/base/containers.h"
#include "resolve/base/path.h"
#include "resolve/base/scoped.h"

static bool is_trusted(const struct stat *status)
{
	return status->st_uid == geteuid() || status->st_uid == 0;
}

// Whether @name led to @fd, by no link of a stranger's, and @fd is no stranger's either.
static bool is_safe_step(int parent_fd, const char *name, int fd)
{
	struct stat entry, target;
	return fstatat(parent_fd, name, &entry, AT_SYMLINK_NOFOLLOW) == 0 && is_trusted(&entry) &&
	       fstat(fd, &target) == 0 && is_trusted(&target) &&
	       (S_ISLNK(entry.st_mode) ||
		(entry.st_dev == target.st_dev && entry.st_ino == target.st_ino));
}

// @path ends in a name in @parent_fd.
static int enter(int root_fd, int parent_fd, const char *path, bool may_create)
{
	struct file_identity remote;
	SCOPED(close_fd) int fd = path_walk(root_fd, path, &remote);
	if (fd < 0 && errno == ENOENT && may_create &&
	    (mkdirat(parent_fd, lbasename(path), 0700) == 0 || errno == EEXIST))
		fd = path_walk(root_fd, path, &remote);
	return fd >= 0 && is_safe_step(parent_fd, lbasename(path), fd) ? take_fd(&fd) : -1;
}

// Where the next name in @path ends.
static const char *skip_name(const char *path)
{
	return strchrnul(path + strspn(path, "/"), '/');
}

static bool has_name(const char *path)
{
	return path[strspn(path, "/")];
}

int private_dir_open(const char *path)
{
	if (path[0] != '/')
		return -1;
	SCOPED(close_fd) int root_fd = open("/", O_PATH | O_CLOEXEC);
	SCOPED(close_fd) int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
	for (const char *rest = path; fd >= 0 && has_name(rest);) {
		rest = skip_name(rest);
		SCOPED(free_pointer) char *so_far = xstrndup(path, (size_t)(rest - path));
		SCOPED(close_fd) int parent_fd = fd;
		fd = enter(root_fd, parent_fd, so_far, !has_name(skip_name(rest)));
	}
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != geteuid() ||
	    status.st_mode & (S_IWGRP | S_IWOTH))
		return -1;
	return openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}
