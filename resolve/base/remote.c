#include "resolve/base/remote.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"

#define CHUNK_BYTES 65536

// The only descriptors that a helper has.
enum {
	HELPER_START,
	HELPER_REPLY,
	HELPER_COPY,
	HELPER_FDS
};

struct request {
	remote_opener *open_file; // NULL to ask for the filesystem's type.
	const void *context;
	int fds[HELPER_FDS];
};

struct reply {
	int code;
	uint32_t type;
	struct stat status;
};

struct filesystem {
	dev_t device;
	enum filesystem_kind kind;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct filesystem *filesystems; // A vector. A later entry overrides an earlier one.
static int64_t patience = SECOND;

void remote_set_timeout(int64_t timeout)
{
	pthread_mutex_lock(&lock);
	patience = timeout / 4;
	pthread_mutex_unlock(&lock);
}

static enum filesystem_kind remember(dev_t device, enum filesystem_kind kind)
{
	pthread_mutex_lock(&lock);
	arrput(filesystems, ((struct filesystem){ device, kind }));
	if (kind == FILESYSTEM_SILENT)
		patience /= 2;
	pthread_mutex_unlock(&lock);
	return kind;
}

enum filesystem_kind remote_recall(dev_t device)
{
	// Only a filesystem without a block device has the major number 0.
	enum filesystem_kind kind = major(device) ? FILESYSTEM_LOCAL : FILESYSTEM_UNKNOWN;
	pthread_mutex_lock(&lock);
	vec_each(known, filesystems) {
		if (known->device == device)
			kind = known->kind;
	}
	pthread_mutex_unlock(&lock);
	return kind;
}

// Returns an errno value, or 0.
static int copy_file(int fd, struct stat *status)
{
	if (fd < 0 || fstat(fd, status) < 0)
		return errno;
	if (status->st_size > REMOTE_MAX_BYTES)
		return EFBIG;
	char chunk[CHUNK_BYTES];
	for (off_t done = 0; done < status->st_size;) {
		ssize_t length = read(fd, chunk, sizeof(chunk));
		if (length <= 0 || write(HELPER_COPY, chunk, (size_t)length) != length)
			return EIO;
		done += length;
	}
	return 0;
}

// Whoever reads our output must see its end, even if this process stays stuck.
static _Noreturn void serve(struct request request)
{
	for (int i = 0; i < HELPER_FDS; i++)
		request.fds[i] = fcntl(request.fds[i], F_DUPFD, HELPER_FDS);
	for (int i = 0; i < HELPER_FDS; i++) {
		if (dup2(request.fds[i], i) < 0)
			close(i);
	}
	closefrom(HELPER_FDS);
	struct reply reply = { 0 };
	struct statfs filesystem;
	if (request.open_file)
		reply.code =
			copy_file(request.open_file(HELPER_START, request.context), &reply.status);
	else if (fstatfs(HELPER_START, &filesystem) == 0)
		reply.type = (uint32_t)filesystem.f_type;
	else
		reply.code = errno;
	// The reply comes last, since closing a file waits for its server too.
	closefrom(HELPER_FDS);
	syscall(SYS_exit_group, write(HELPER_REPLY, &reply, sizeof(reply)) < 0);
	__builtin_unreachable();
}

static bool await_reply(int fd)
{
	pthread_mutex_lock(&lock);
	int64_t deadline = clock_now() + patience;
	pthread_mutex_unlock(&lock);
	int ready;
	do {
		struct timespec left = clock_timespec(deadline - clock_now());
		ready = ppoll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, &left, NULL);
	} while (ready < 0 && errno == EINTR);
	return ready > 0;
}

// False, with errno set, if no helper could be started.
static bool run_helper(struct request request, struct reply *reply)
{
	int ends[2];
	if (descriptor_check(pipe2(ends, O_CLOEXEC)) < 0)
		return false;
	SCOPED(close_fd) int from_helper = ends[0];
	request.fds[HELPER_REPLY] = ends[1];
	// As fork(), but its end sends no SIGCHLD, which would pass for a launched program's.
	pid_t helper = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
	if (helper == 0)
		serve(request);
	close_fd(&ends[1]);
	if (helper < 0)
		return false;
	if (!await_reply(from_helper)) {
		kill(helper, SIGKILL);
		*reply = (struct reply){ .code = ETIMEDOUT };
		return true;
	}
	if (read(from_helper, reply, sizeof(*reply)) != sizeof(*reply))
		*reply = (struct reply){ .code = EIO };
	waitpid(helper, NULL, __WALL);
	return true;
}

static bool is_remote_type(uint32_t type)
{
	static const uint32_t types[] = {
		FUSE_SUPER_MAGIC, NFS_SUPER_MAGIC,    CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,
		CEPH_SUPER_MAGIC, AFS_FS_MAGIC,	      AFS_SUPER_MAGIC,	CODA_SUPER_MAGIC,
		V9FS_MAGIC,	  AUTOFS_SUPER_MAGIC,
	};
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (type == types[i])
			return true;
	}
	return false;
}

struct file_identity remote_identify(int path_fd, unsigned mask)
{
	struct statx status = { 0 };
	if (statx(path_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, mask, &status) == 0)
		return (struct file_identity){ makedev(status.stx_dev_major, status.stx_dev_minor),
					       status.stx_ino };
	// Older seccomp profiles refuse statx(). fstatat() honours its flag, but only with a path.
	struct stat plain;
	if (fstatat(AT_FDCWD, descriptor_link(path_fd).path, &plain, AT_STATX_DONT_SYNC) == 0)
		return (struct file_identity){ plain.st_dev, plain.st_ino };
	return (struct file_identity){ 0 };
}

enum filesystem_kind remote_probe(int path_fd, dev_t *device)
{
	// FUSE tells another user its device, but nothing else.
	*device = remote_identify(path_fd, 0).device;
	enum filesystem_kind kind = *device ? remote_recall(*device) : FILESYSTEM_REMOTE;
	if (kind != FILESYSTEM_UNKNOWN)
		return kind;
	struct reply reply;
	// Under a limit on processes, local files must still be read.
	if (!run_helper((struct request){ .fds = { path_fd, -1, -1 } }, &reply))
		return FILESYSTEM_LOCAL;
	if (reply.code == ETIMEDOUT)
		return remember(*device, FILESYSTEM_SILENT);
	return remember(*device, reply.code || is_remote_type(reply.type) ? FILESYSTEM_REMOTE
									  : FILESYSTEM_LOCAL);
}

int remote_copy(dev_t device, remote_opener *open_file, int start_fd, const void *context,
		struct stat *origin)
{
	if (remote_recall(device) == FILESYSTEM_SILENT) {
		errno = ETIMEDOUT;
		return -1;
	}
	SCOPED(close_fd) int copy = descriptor_check(memfd_create("livestack-copy", MFD_CLOEXEC));
	struct reply reply;
	if (copy < 0 ||
	    !run_helper((struct request){ open_file, context, { start_fd, -1, copy } }, &reply))
		return -1;
	if (reply.code == ETIMEDOUT)
		remember(device, FILESYSTEM_SILENT);
	*origin = reply.status;
	errno = reply.code;
	return reply.code ? -1 : take_fd(&copy);
}
