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
#define SILENT_STEPS 4
#define STATX_UNIQUE_MOUNT 0x4000U // STATX_MNT_ID_UNIQUE, since Linux 6.8.
#define VERDICT_TIME (60 * SECOND)
#define UNSURE_VERDICT_TIME SECOND // Where nothing shows that a device number has been reused.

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
	int64_t max_bytes; // A larger file would not be copied in time.
};

struct reply {
	int code;
	uint32_t type;
	struct stat status;
	pid_t helper; // If it missed the deadline. It has been killed, but may be stuck.
};

// What is known of one mount. The kernel gives its device number to the next one after it.
struct verdict {
	struct file_identity where;
	enum filesystem_kind kind;
	int64_t until;
	pid_t stuck_helper; // Or 0. While it waits, the device stays in use and the verdict holds.
	int64_t max_bytes; // How much the server has delivered in the time that a file gets.
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct verdict *verdicts; // A vector.
static _Atomic int64_t full_patience = SECOND;
static _Thread_local int64_t silence_limit;

void remote_set_timeout(int64_t timeout)
{
	full_patience = timeout / 4;
}

void remote_limit_silence(int64_t limit)
{
	silence_limit = limit;
}

// Each deadline that has been missed lately halves it.
static int64_t patience(int64_t time)
{
	pthread_mutex_lock(&lock);
	vec_each(known, verdicts)
		time /= known->kind == FILESYSTEM_SILENT ? 2 : 1;
	pthread_mutex_unlock(&lock);
	return time;
}

// It replaces the last verdict on the same mount, and any silent one on the same device.
static enum filesystem_kind remember(struct verdict verdict)
{
	bool unsure = !verdict.where.mount && verdict.kind != FILESYSTEM_SILENT &&
		      verdict.max_bytes == REMOTE_MAX_BYTES;
	verdict.until = clock_now() + (unsure ? UNSURE_VERDICT_TIME : VERDICT_TIME);
	pthread_mutex_lock(&lock);
	for (size_t i = arrlenu(verdicts); i--;) {
		const struct verdict *known = &verdicts[i];
		if (known->where.device == verdict.where.device &&
		    (known->where.mount == verdict.where.mount || known->kind == FILESYSTEM_SILENT))
			arrdel(verdicts, i);
	}
	arrput(verdicts, verdict);
	pthread_mutex_unlock(&lock);
	return verdict.kind;
}

// With no mount in @where, the latest verdict on the device will do.
static struct verdict recall(struct file_identity where)
{
	struct verdict found = { .where = where, .max_bytes = REMOTE_MAX_BYTES };
	int64_t now = clock_now();
	pthread_mutex_lock(&lock);
	for (size_t i = arrlenu(verdicts); i--;) {
		struct verdict *known = &verdicts[i];
		if (known->stuck_helper &&
		    waitpid(known->stuck_helper, NULL, WNOHANG | __WALL) != 0)
			known->stuck_helper = 0;
		if (!known->stuck_helper && now > known->until)
			arrdel(verdicts, i);
		else if (known->where.device == where.device &&
			 ((known->stuck_helper && known->kind == FILESYSTEM_SILENT) ||
			  (!found.kind && (!where.mount || known->where.mount == where.mount))))
			found = *known;
	}
	pthread_mutex_unlock(&lock);
	return found;
}

bool remote_is_silent(dev_t device)
{
	return recall((struct file_identity){ .device = device }).kind == FILESYSTEM_SILENT;
}

// Returns an errno value, or 0.
static int copy_file(int fd, int64_t max_bytes, struct stat *status)
{
	if (fd < 0 || fstat(fd, status) < 0)
		return errno;
	if (status->st_size > REMOTE_MAX_BYTES)
		return EFBIG;
	if (status->st_size > max_bytes)
		return ETIME;
	char chunk[CHUNK_BYTES];
	for (off_t done = 0; done < status->st_size;) {
		ssize_t length = read(fd, chunk, sizeof(chunk));
		if (length <= 0 || write(HELPER_COPY, chunk, (size_t)length) != length)
			return EIO;
		done += length;
	}
	return 0;
}

// The helper closes livestack's descriptors, or a pipe from livestack would stay open while it is
// stuck.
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
		reply.code = copy_file(request.open_file(HELPER_START, request.context),
				       request.max_bytes, &reply.status);
	else if (fstatfs(HELPER_START, &filesystem) == 0)
		reply.type = (uint32_t)filesystem.f_type;
	else
		reply.code = errno;
	// The reply comes last, since closing a file waits for its server too.
	closefrom(HELPER_FDS);
	syscall(SYS_exit_group, write(HELPER_REPLY, &reply, sizeof(reply)) < 0);
	__builtin_unreachable();
}

static bool await_reply(int fd, int64_t deadline)
{
	int ready;
	do {
		struct timespec left = clock_timespec(deadline - clock_now());
		ready = ppoll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, &left, NULL);
	} while (ready < 0 && errno == EINTR);
	return ready > 0;
}

static int64_t size_of_copy(const struct request *request)
{
	struct stat status;
	return fstat(request->fds[HELPER_COPY], &status) == 0 ? status.st_size : 0;
}

static bool is_runnable(pid_t helper)
{
	char path[32], state[8] = "";
	snprintf(path, sizeof(path), "/proc/%d/syscall", helper);
	SCOPED(close_fd) int fd = descriptor_open(AT_FDCWD, path, O_RDONLY);
	return read(fd, state, sizeof(state)) > 0 && state[0] == 'r';
}

// A helper that copies, or only waits for a CPU, has the full time whatever else has been silent.
static int await_progress(const struct request *request, pid_t helper, int from_helper)
{
	int64_t step = MAX(patience(silence_limit), silence_limit / 4) / SILENT_STEPS;
	int64_t deadline = clock_now() + full_patience;
	int64_t size = 0;
	for (unsigned silent = 0; silent < SILENT_STEPS;) {
		if (await_reply(from_helper, MIN(clock_now() + step, deadline)))
			return 0;
		int64_t before = size;
		size = size_of_copy(request);
		silent = size > before || is_runnable(helper) ? 0 : silent + 1;
		if (clock_now() >= deadline)
			return size ? ETIME : ETIMEDOUT;
	}
	return ETIMEDOUT;
}

// Returns 0, ETIMEDOUT for a silent server, or ETIME for one that was still delivering at the end.
static int await_helper(const struct request *request, int from_helper)
{
	int64_t time = patience(full_patience);
	int64_t start = clock_now();
	if (await_reply(from_helper, start + time / 2))
		return 0;
	int64_t halfway = size_of_copy(request);
	if (await_reply(from_helper, start + time))
		return 0;
	return size_of_copy(request) > halfway ? ETIME : ETIMEDOUT;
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
	int code = silence_limit ? await_progress(&request, helper, from_helper)
				 : await_helper(&request, from_helper);
	if (code) {
		kill(helper, SIGKILL);
		*reply = (struct reply){ .code = code, .helper = helper };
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
		return (struct file_identity){
			makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
			status.stx_mask & STATX_UNIQUE_MOUNT ? status.stx_mnt_id : 0
		};
	// Older seccomp profiles refuse statx(). fstatat() honours its flag, but only with a path.
	struct stat plain;
	if (fstatat(AT_FDCWD, descriptor_link(path_fd).path, &plain, AT_STATX_DONT_SYNC) == 0)
		return (struct file_identity){ plain.st_dev, plain.st_ino, 0 };
	return (struct file_identity){ 0 };
}

enum filesystem_kind remote_probe(int path_fd, struct file_identity *where)
{
	// FUSE tells another user its device, but only if nothing else is asked for.
	*where = remote_identify(path_fd, 0);
	// Only a filesystem without a block device has the major number 0.
	if (!where->device || major(where->device))
		return where->device ? FILESYSTEM_LOCAL : FILESYSTEM_REMOTE;
	where->mount = remote_identify(path_fd, STATX_UNIQUE_MOUNT).mount;
	struct verdict verdict = recall(*where);
	if (verdict.kind != FILESYSTEM_UNKNOWN)
		return verdict.kind;
	struct reply reply;
	// Under a limit on processes, local files must still be read.
	if (!run_helper((struct request){ .fds = { path_fd, -1, -1 } }, &reply))
		return FILESYSTEM_LOCAL;
	verdict.stuck_helper = reply.helper;
	verdict.kind = reply.code == ETIMEDOUT			  ? FILESYSTEM_SILENT
		       : reply.code || is_remote_type(reply.type) ? FILESYSTEM_REMOTE
								  : FILESYSTEM_LOCAL;
	return remember(verdict);
}

int remote_copy(struct file_identity where, remote_opener *open_file, int start_fd,
		const void *context, struct stat *origin)
{
	struct verdict verdict = recall(where);
	if (verdict.kind == FILESYSTEM_SILENT) {
		errno = ETIMEDOUT;
		return -1;
	}
	SCOPED(close_fd) int copy = descriptor_check(memfd_create("livestack-copy", MFD_CLOEXEC));
	struct request request = { open_file, context, { start_fd, -1, copy }, verdict.max_bytes };
	struct reply reply;
	if (copy < 0 || !run_helper(request, &reply))
		return -1;
	if (reply.helper)
		remember((struct verdict){ .where = where,
					   .kind = reply.code == ETIME ? FILESYSTEM_REMOTE
								       : FILESYSTEM_SILENT,
					   .stuck_helper = reply.helper,
					   .max_bytes = size_of_copy(&request) });
	*origin = reply.status;
	errno = reply.code;
	return reply.code ? -1 : take_fd(&copy);
}
