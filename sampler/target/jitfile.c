#include "sampler/target/jitfile.h"

#include <stdio.h>
#include <zlib.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/task.h"

#define CHUNK_BYTES 65536
#define COPY_INTERVAL SECOND // On a remote filesystem, each look copies the whole file.
#define TOO_LARGE "its JIT map is ignored: it is larger than 512 MiB"

// A file that was last written before the process began is an earlier holder's of its ID.
static bool predates_process(const struct proc_handle *proc, const struct stat *file)
{
	struct task_stat stat;
	if (!task_read_stat_at(proc->tasks_fd, proc->pid, &stat))
		return false;
	int64_t age = clock_read(CLOCK_BOOTTIME) - stat.start_time;
	return (file->st_mtim.tv_sec + 2) * SECOND < clock_read(CLOCK_REALTIME) - age;
}

static const char *reason_to_ignore(const struct proc_handle *proc, const struct stat *file)
{
	// Anyone can write to /tmp.
	if (file->st_uid != proc->view.user.uid && file->st_uid != 0)
		return "its JIT map is ignored: another user owns the file";
	if (file->st_size > JITMAP_MAX_BYTES)
		return TOO_LARGE;
	return predates_process(proc, file) ? "its JIT map is ignored: it is older than the process"
					    : NULL;
}

static const char *reason_not_opened(int code)
{
	switch (code) {
	case ENOENT:
	case ENOTDIR:
		return NULL;
	case EINVAL:
		return "its JIT map is ignored: it is no regular file";
	case EFBIG:
		return TOO_LARGE;
	case ETIME:
	case ETIMEDOUT:
		return "its JIT map is ignored: its filesystem did not answer in time";
	default:
		return "its JIT map is ignored: the process's user cannot read it";
	}
}

static bool is_as_before(const struct jitfile *file, const struct stat *status)
{
	return status->st_ino == file->inode && status->st_size == file->consumed &&
	       status->st_mtim.tv_sec == file->written.tv_sec &&
	       status->st_mtim.tv_nsec == file->written.tv_nsec;
}

static unsigned long tail_checksum(int fd, off_t end)
{
	Bytef tail[256];
	off_t size = MIN(end, (off_t)sizeof(tail));
	ssize_t length = pread(fd, tail, (size_t)size, end - size);
	return crc32_z(0, tail, (size_t)MAX(length, 0));
}

bool jitfile_follow(struct jitfile *file, const struct proc_handle *proc, struct space *space)
{
	file->checked_at = clock_now();
	if (file->checked_at < file->next_check)
		return false;
	char path[32];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", proc->inner_pid);
	struct found_file found = file_find(proc->view, path);
	SCOPED(close_fd) int fd = found.fd;
	if (fd < 0)
		file->problem = reason_not_opened(errno);
	if (found.copied)
		file->next_check = clock_now() + COPY_INTERVAL;
	struct stat status = found.origin;
	if (fd < 0 || is_as_before(file, &status))
		return false;
	file->problem = reason_to_ignore(proc, &status);
	if (file->problem)
		return false;

	// The JVM writes the whole file anew each time.
	if (status.st_ino != file->inode || tail_checksum(fd, file->consumed) != file->tail) {
		jitmap_clear(space_jitmap(space));
		file->inode = status.st_ino;
		file->consumed = 0;
	}
	SCOPED(free_pointer) char *chunk = xmalloc(CHUNK_BYTES);
	for (ssize_t length; file->consumed < status.st_size &&
			     (length = pread(fd, chunk, CHUNK_BYTES, file->consumed)) > 0;) {
		jitmap_feed(space_jitmap(space), chunk, (size_t)length);
		file->consumed += length;
	}
	file->tail = tail_checksum(fd, file->consumed);
	file->written = status.st_mtim;
	space_forget_locations(space);
	return true;
}
