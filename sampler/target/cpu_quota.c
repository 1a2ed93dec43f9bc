#include "sampler/target/cpu_quota.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"

// Each line is "ID:CONTROLLERS:PATH". Version 2 has no controllers there, and yields to version 1.
char *cpu_quota_directory(const char *cgroups)
{
	SCOPED(free_pointer) char *text = xstrdup(cgroups);
	char *directory = NULL;
	for (char *rest = text, *path; (path = strsep(&rest, "\n"));) {
		strsep(&path, ":");
		char *controllers = strsep(&path, ":");
		if (!path || *path != '/' || strstr(path, "/.."))
			continue;
		if (!*controllers && !directory)
			directory = xstrdup(path);
		for (const char *name; (name = strsep(&controllers, ","));) {
			if (strcmp(name, "cpu") == 0) {
				free(directory);
				return xasprintf("/cpu%s", path);
			}
		}
	}
	return directory;
}

static int64_t statistic(const char *text, const char *key)
{
	const char *found = strstr(text, key);
	return found ? strtoll(found + strlen(key), NULL, 10) : 0;
}

// Version 2 has "QUOTA PERIOD" in one file, and "max" for no limit. Version 1 has two, and -1.
static double read_limit(int dir_fd)
{
	char text[64];
	char *period = text;
	double quota = 0;
	if (procfs_read(dir_fd, "cpu.max", text, sizeof(text))) {
		quota = (double)strtoll(text, &period, 10);
	} else if (procfs_read(dir_fd, "cpu.cfs_quota_us", text, sizeof(text))) {
		quota = (double)strtoll(text, NULL, 10);
		if (!procfs_read(dir_fd, "cpu.cfs_period_us", text, sizeof(text)))
			return 0;
	}
	return quota > 0 ? quota / (double)MAX(strtoll(period, NULL, 10), 1) : 0;
}

static struct cpu_quota read_level(const char *path)
{
	SCOPED(close_fd) int fd = descriptor_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
	double cpus = fd >= 0 ? read_limit(fd) : 0;
	char text[1024];
	struct stat status;
	if (cpus <= 0 || fstat(fd, &status) < 0 || !procfs_read(fd, "cpu.stat", text, sizeof(text)))
		return (struct cpu_quota){ 0 };
	return (struct cpu_quota){ status.st_ino, cpus, statistic(text, "nr_periods "),
				   statistic(text, "nr_throttled "),
				   statistic(text, "throttled_time ") +
					   statistic(text, "throttled_usec ") * MICROSECOND };
}

struct cpu_quota cpu_quota_read(int dir_fd, const char *mounts)
{
	struct cpu_quota quota = { 0 };
	SCOPED(free_pointer) char *cgroups = procfs_read_all(dir_fd, "cgroup");
	SCOPED(free_pointer) char *directory = cgroups ? cpu_quota_directory(cgroups) : NULL;
	if (!directory)
		return quota;
	// A container may have its own cgroup mounted as the root, so the levels below may be
	// missing.
	SCOPED(free_pointer) char *path = xasprintf("%s%s/", mounts, directory);
	for (char *end; (end = strrchr(path + strlen(mounts), '/'));) {
		*end = '\0';
		struct cpu_quota level = read_level(path);
		if (level.cpus > 0 &&
		    (quota.cpus <= 0 || level.throttled_time > quota.throttled_time))
			quota = level;
	}
	return quota;
}
