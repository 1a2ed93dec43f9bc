#include "resolve/base/path.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "resolve/base/descriptor.h"
#include "resolve/base/remote.h"
#include "resolve/base/scoped.h"

#define MAX_LINKS 40 // As in the kernel.

struct walk {
	int root_fd;
	struct file_identity *remote;
	int fd;
	unsigned depth, links;
	char *rest; // What is left of the path ends @buffer, so that a link can go in front.
	char buffer[2 * PATH_MAX];
};

static bool fail(int code)
{
	errno = code;
	return false;
}

static bool may_touch(const struct walk *walk, int fd)
{
	return fd >= 0 && (!walk->remote || remote_probe(fd, walk->remote) == FILESYSTEM_LOCAL ||
			   fail(EREMOTE));
}

static bool prepend(struct walk *walk, const char *path, size_t length)
{
	if (length > (size_t)(walk->rest - walk->buffer))
		return fail(ENAMETOOLONG);
	walk->rest -= length;
	memcpy(walk->rest, path, length);
	if (walk->fd >= 0 && walk->rest[0] != '/')
		return true;
	close_fd(&walk->fd);
	walk->fd = descriptor_copy(walk->root_fd);
	walk->depth = 0;
	return may_touch(walk, walk->fd);
}

static bool enter(struct walk *walk, const char *name)
{
	bool up = strcmp(name, "..") == 0;
	if (strcmp(name, ".") == 0 || (up && !walk->depth))
		return true;
	SCOPED(close_fd) int next = descriptor_open(walk->fd, name, O_PATH | O_NOFOLLOW);
	if (!may_touch(walk, next))
		return false;
	char link[PATH_MAX];
	ssize_t length = readlinkat(next, "", link, sizeof(link));
	// A link in /proc leads to an open file, not to the path that it shows.
	struct statfs filesystem;
	if (length > 0 && fstatfs(next, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC)
		return fail(EINVAL);
	if (length > 0)
		return ++walk->links > MAX_LINKS ? fail(ELOOP)
						 : prepend(walk, link, (size_t)length);
	close_fd(&walk->fd);
	walk->fd = take_fd(&next);
	walk->depth = up ? walk->depth - 1 : walk->depth + 1;
	return true;
}

static bool step(struct walk *walk)
{
	char name[NAME_MAX + 1];
	walk->rest += strspn(walk->rest, "/");
	size_t length = strcspn(walk->rest, "/");
	if (length > NAME_MAX)
		return fail(ENAMETOOLONG);
	memcpy(name, walk->rest, length);
	name[length] = '\0';
	walk->rest += length;
	return !length || enter(walk, name);
}

// One call, for a path that stays on the root's filesystem and that the kernel has in its cache.
static int open_cached(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_XDEV |
					   RESOLVE_NO_MAGICLINKS | RESOLVE_CACHED };
	return (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

int path_walk(int root_fd, const char *path, struct file_identity *remote)
{
	struct walk walk = { .root_fd = root_fd, .fd = -1 };
	walk.remote = remote;
	walk.rest = walk.buffer + sizeof(walk.buffer) - 1;
	bool going = prepend(&walk, path, strlen(path));
	if (going && remote) {
		int fd = open_cached(root_fd, path);
		if (fd >= 0 || errno == ENOENT) {
			close_fd(&walk.fd);
			return fd;
		}
	}
	while (going && *walk.rest)
		going = step(&walk);
	if (!going)
		close_fd(&walk.fd);
	return walk.fd;
}
