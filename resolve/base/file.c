#include "resolve/base/file.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "resolve/base/descriptor.h"
#include "resolve/base/path.h"
#include "resolve/base/remote.h"
#include "resolve/base/scoped.h"

static int reopen_if_regular(int path_fd)
{
	struct stat status;
	if (path_fd < 0 || fstat(path_fd, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	// O_NONBLOCK: do not wait for the holder of a lease.
	return descriptor_open(AT_FDCWD, descriptor_link(path_fd).path, O_RDONLY | O_NONBLOCK);
}

int file_open_regular(int dir_fd, const char *path)
{
	SCOPED(close_fd) int path_fd = descriptor_open(dir_fd, path, O_PATH);
	return reopen_if_regular(path_fd);
}

static bool is_weaker(struct user user)
{
	return user.uid != USER_SELF && user.uid != 0 && geteuid() == 0;
}

void file_act_as(struct user user)
{
	if (!is_weaker(user))
		return;
	// The raw call changes this thread alone. Root needs no groups, so they are not put back.
	syscall(SYS_setgroups, 0, NULL);
	setfsgid(user.gid);
	setfsuid(user.uid);
}

void file_resume_self(struct user user)
{
	if (!is_weaker(user))
		return;
	setfsuid(0);
	setfsgid(getegid());
}

struct remote_file {
	struct user user;
	const char *path; // NULL if the helper starts at the file itself.
};

// Runs in a helper. FUSE admits its owner only if all of the IDs are the owner's.
static int open_remote(int start_fd, const void *context)
{
	const struct remote_file *file = context;
	struct user user = file->user;
	if (is_weaker(user) && (syscall(SYS_setgroups, 0, NULL) < 0 ||
				syscall(SYS_setresgid, user.gid, user.gid, user.gid) < 0 ||
				syscall(SYS_setresuid, user.uid, user.uid, user.uid) < 0))
		return -1;
	return reopen_if_regular(file->path ? path_walk(start_fd, file->path, NULL) : start_fd);
}

static int open_root(struct file_view view)
{
	return view.root_fd >= 0 ? descriptor_copy(view.root_fd)
				 : descriptor_open(AT_FDCWD, "/", O_PATH);
}

static int open_local(int root_fd, struct user user, const char *path, struct file_identity *remote)
{
	file_act_as(user);
	SCOPED(close_fd) int path_fd = path_walk(root_fd, path, remote);
	int fd = reopen_if_regular(path_fd);
	file_resume_self(user);
	return fd;
}

static struct found_file found_local(int fd)
{
	struct found_file file = { .fd = fd };
	if (fd >= 0)
		fstat(fd, &file.origin);
	return file;
}

struct found_file file_find(struct file_view view, const char *path)
{
	SCOPED(close_fd) int root_fd = open_root(view);
	struct file_identity where = { 0 };
	struct found_file file = found_local(open_local(root_fd, view.user, path, &where));
	file.copied = file.fd < 0 && errno == EREMOTE;
	if (file.copied)
		file.fd = remote_copy(where, open_remote, root_fd,
				      &(struct remote_file){ view.user, path }, &file.origin);
	return file;
}

struct found_file file_follow_link(int dir_fd, const char *name)
{
	SCOPED(close_fd) int path_fd = descriptor_open(dir_fd, name, O_PATH);
	struct file_identity where;
	if (path_fd < 0 || remote_probe(path_fd, &where) == FILESYSTEM_LOCAL)
		return found_local(reopen_if_regular(path_fd));
	struct found_file file = { .copied = true };
	file.fd = remote_copy(where, open_remote, path_fd,
			      &(struct remote_file){ OWN_VIEW.user, NULL }, &file.origin);
	return file;
}

int file_open_in_view(struct file_view view, const char *path)
{
	return file_find(view, path).fd;
}

bool file_is_hazard(struct user user, const char *path)
{
	SCOPED(close_fd) int root_fd = open_root(OWN_VIEW);
	struct file_identity where;
	SCOPED(close_fd) int fd = open_local(root_fd, user, path, &where);
	return fd < 0 && errno != ENOENT && errno != ENOTDIR && errno != EACCES;
}

const char *file_explain(int code)
{
	switch (code) {
	case EINVAL:
		return "is no regular file";
	case EACCES:
		return "the process's user cannot read";
	case ETIMEDOUT:
		return "is on a filesystem that did not answer in time";
	case ETIME:
		return "is on a remote filesystem and too large to copy in time (raise --timeout)";
	case EFBIG:
		return "is on a remote filesystem and larger than 1 GiB";
	case EMFILE:
		return "could not be opened, with all descriptors in use (raise ulimit -n)";
	default:
		return NULL;
	}
}

bool file_unchanged(int fd, const struct stat *then)
{
	struct stat now;
	return fstat(fd, &now) == 0 && now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
	       now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

// statx() has this only since Linux 5.8.
static long mount_id(int fd)
{
	char text[128];
	snprintf(text, sizeof(text), "/proc/thread-self/fdinfo/%d", fd);
	SCOPED(close_fd) int info = descriptor_open(AT_FDCWD, text, O_RDONLY);
	ssize_t length = read(info, text, sizeof(text) - 1);
	const char *key =
		length > 0 ? memmem(text, (size_t)length, "mnt_id:", strlen("mnt_id:")) : NULL;
	if (!key)
		return -1;
	text[length] = '\0';
	return strtol(key + strlen("mnt_id:"), NULL, 10);
}

bool file_is_own_root(int fd)
{
	SCOPED(close_fd) int own_fd = open_root(OWN_VIEW);
	struct file_identity own = remote_identify(own_fd, STATX_INO);
	struct file_identity other = remote_identify(fd, STATX_INO);
	return own.device && own.device == other.device && own.inode == other.inode &&
	       mount_id(own_fd) == mount_id(fd);
}

struct file_view file_view_copy(struct file_view view)
{
	return (struct file_view){ view.root_fd < 0 ? view.root_fd : open_root(view), view.user };
}
