#include "sampler/target/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"

bool procfs_pread(int fd, char *buffer, size_t size)
{
	ssize_t length = fd < 0 ? -1 : pread(fd, buffer, size - 1, 0);
	buffer[MAX(length, 0)] = '\0';
	if (length == 0)
		errno = ESRCH;
	return length > 0;
}

bool procfs_read(int dir_fd, const char *name, char *buffer, size_t size)
{
	SCOPED(close_fd) int fd = descriptor_open(dir_fd, name, O_RDONLY);
	return procfs_pread(fd, buffer, size);
}

char *procfs_read_all(int dir_fd, const char *name)
{
	SCOPED(close_fd) int fd = descriptor_open(dir_fd, name, O_RDONLY);
	if (fd < 0)
		return NULL;
	SCOPED(free_pointer) char *text = NULL;
	size_t length = 0;
	for (size_t capacity = 0;;) {
		if (capacity - length < 4096) {
			capacity = 2 * capacity + 8192;
			text = xrealloc(text, capacity + 1);
		}
		ssize_t added = read(fd, text + length, capacity - length);
		if (added < 0)
			return NULL;
		if (added == 0)
			break;
		length += (size_t)added;
	}
	text[length] = '\0';
	return TAKE(text);
}

char *procfs_read_link(int dir_fd, const char *name)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir_fd, name, target, sizeof(target));
	return length < 0 ? NULL : xstrndup(target, (size_t)length);
}

long procfs_read_number(const char *path, long missing)
{
	char text[32];
	return procfs_read(AT_FDCWD, path, text, sizeof(text)) ? strtol(text, NULL, 10) : missing;
}

const char *procfs_status_field(const char *status, const char *key)
{
	size_t length = strlen(key);
	for (const char *line = status; line && *line; line = strchrnul(line, '\n')) {
		line += *line == '\n';
		if (strncmp(line, key, length) == 0 && line[length] == ':')
			return line + length + 1 + strspn(line + length + 1, " \t");
	}
	return "";
}

long procfs_status_number(const char *status, const char *key, unsigned index)
{
	char *rest;
	long value = strtol(procfs_status_field(status, key), &rest, 10);
	for (unsigned i = 0; i < index && *rest == '\t'; i++)
		value = strtol(rest, &rest, 10);
	return value;
}

bool procfs_status_bit(const char *status, const char *key, unsigned bit)
{
	return strtoull(procfs_status_field(status, key), NULL, 16) >> bit & 1;
}

bool procfs_is_capable(unsigned capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective >> capability % 32 & 1;
}

int procfs_open_tasks(pid_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return descriptor_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
}

pid_t procfs_process_of(pid_t id)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/status", id);
	SCOPED(free_pointer) char *status = procfs_read_all(AT_FDCWD, path);
	return (pid_t)procfs_status_number(status, "Tgid", 0);
}

// Without opendir(), which would double the calls that a search of every process makes.
pid_t *procfs_list(int dir_fd, const char *name)
{
	SCOPED(close_fd) int fd = descriptor_open(dir_fd, name, O_RDONLY | O_DIRECTORY);
	pid_t *ids = NULL;
	_Alignas(struct dirent64) char entries[8 << 10];
	for (long size;
	     fd >= 0 && (size = syscall(SYS_getdents64, fd, entries, sizeof(entries))) > 0;) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);
			if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
				arrput(ids, (pid_t)strtol(entry->d_name, NULL, 10));
			at += entry->d_reclen;
		}
	}
	return ids;
}
