/**
 * An entry holds its data, a zero byte, and its own name. Three things keep a torn one from use:
 * - Its writer sets the time of modification to SEALED last of all. Any later write undoes that.
 * - Its name ends in the ID of this boot, so nothing that a crash left half on the disk is read.
 *   fsync() would cost the first run more than all the inflating.
 * - It is removed and made anew, and never rewritten, so those who have mapped it see no change.
 */
#include "resolve/image/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "resolve/base/containers.h"
#include "resolve/base/private_dir.h"
#include "resolve/base/scoped.h"

#define MAX_BYTES (UINT64_C(2) << 30)
#define MAX_ENTRIES 1024
#define FREE_SPACE_DIVISOR 10
#define SEALED 1000000000 // Seconds since 1970. Every filesystem can store it.
#define ENTRY_PATTERN "*.debug_*.boot-*-*-*-*-*"

// With file capabilities there is no cache, which would show the user what only we may read.
static char *directory_path(void)
{
	const char *given = secure_getenv("LIVESTACK_CACHE_DIR");
	const char *caches = secure_getenv("XDG_CACHE_HOME");
	const char *home = secure_getenv("HOME");
	return given			    ? xstrdup(given)
	       : caches && caches[0] == '/' ? xasprintf("%s/livestack", caches)
	       : home && home[0]	    ? xasprintf("%s/.cache/livestack", home)
					    : xstrdup("");
}

static bool read_boot_id(struct disk_cache *cache)
{
	SCOPED(close_fd) int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	ssize_t length = sizeof(cache->boot_id) - 1;
	return read(fd, cache->boot_id, (size_t)length) == length;
}

bool disk_cache_open(struct disk_cache *cache)
{
	SCOPED(free_pointer) char *path = directory_path();
	*cache = (struct disk_cache){ .dir_fd = private_dir_open(path) };
	return cache->dir_fd >= 0 && read_boot_id(cache);
}

void disk_cache_close(struct disk_cache *cache)
{
	close_fd(&cache->dir_fd);
}

struct listed_entry {
	uint64_t used_at, size;
	char name[NAME_MAX + 1];
};

// A vector of this boot's entries. Those of other boots are removed, and other files left alone.
static struct listed_entry *list_entries(const struct disk_cache *cache)
{
	struct listed_entry *entries = NULL;
	struct dirent **files = NULL;
	int count = scandirat(cache->dir_fd, ".", &files, NULL, NULL);
	for (int i = 0; i < count; i++) {
		SCOPED(free_pointer) struct dirent *file = files[i];
		struct stat status;
		if (fnmatch(ENTRY_PATTERN, file->d_name, 0) != 0)
			continue;
		if (!strstr(file->d_name, cache->boot_id)) {
			unlinkat(cache->dir_fd, file->d_name, 0);
		} else if (fstatat(cache->dir_fd, file->d_name, &status, AT_SYMLINK_NOFOLLOW) ==
			   0) {
			struct listed_entry *entry = arraddnptr(entries, 1);
			entry->used_at = (uint64_t)MAX(status.st_atime, status.st_ctime);
			entry->size = (uint64_t)status.st_size;
			snprintf(entry->name, sizeof(entry->name), "%s", file->d_name);
		}
	}
	free(files);
	return entries;
}

bool disk_cache_make_room(const struct disk_cache *cache, uint64_t size)
{
	struct listed_entry *entries = list_entries(cache);
	uint64_t used = 0;
	vec_each(entry, entries)
		used += entry->size;
	struct statvfs disk;
	uint64_t unused =
		fstatvfs(cache->dir_fd, &disk) == 0 ? (uint64_t)disk.f_bavail * disk.f_frsize : 0;
	uint64_t limit = MIN(MAX_BYTES, (unused + used) / FREE_SPACE_DIVISOR);
	uint64_t to_keep = size <= limit ? limit - size : limit;
	size_t count = arrlenu(entries);
	vec_sort(entries, compare_leading_key);
	for (size_t i = 0; i < count && (used > to_keep || count - i > MAX_ENTRIES); i++) {
		unlinkat(cache->dir_fd, entries[i].name, 0);
		used -= entries[i].size;
	}
	arrfree(entries);
	return size <= limit;
}

static uint64_t file_size(const struct cache_entry *entry)
{
	return entry->bytes.size + 1 + strlen(entry->name);
}

static int open_entry(const struct disk_cache *cache, const struct cache_entry *entry, int flags)
{
	return openat(cache->dir_fd, entry->name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
		      0600);
}

bool cache_entry_intact(const struct cache_entry *entry)
{
	return memcmp(entry->bytes.data + entry->bytes.size + 1, entry->name,
		      strlen(entry->name)) == 0;
}

void cache_entry_unmap(struct cache_entry *entry)
{
	if (entry->bytes.data)
		munmap((void *)entry->bytes.data, (size_t)file_size(entry));
	entry->bytes.data = NULL;
}

static bool is_whole(int fd, const struct cache_entry *entry)
{
	struct stat status;
	char name[sizeof(entry->name)] = "";
	return fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
	       status.st_mtime == SEALED && (uint64_t)status.st_size == file_size(entry) &&
	       pread(fd, name, sizeof(name) - 1, (off_t)entry->bytes.size + 1) > 0 &&
	       strcmp(name, entry->name) == 0;
}

static bool map(int fd, struct cache_entry *entry)
{
	void *data = mmap(NULL, (size_t)file_size(entry), PROT_READ, MAP_PRIVATE, fd, 0);
	entry->bytes.data = data == MAP_FAILED ? NULL : data;
	return entry->bytes.data;
}

bool disk_cache_find(const struct disk_cache *cache, const char *key, uint64_t size,
		     struct cache_entry *entry)
{
	snprintf(entry->name, sizeof(entry->name), "%s.boot-%s", key, cache->boot_id);
	entry->bytes = (struct bytes){ NULL, size };
	SCOPED(close_fd) int fd = open_entry(cache, entry, O_RDONLY);
	return is_whole(fd, entry) && map(fd, entry);
}

static bool seal(int fd, const struct cache_entry *entry)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = SEALED } };
	return dprintf(fd, "%c%s", '\0', entry->name) > 0 && futimens(fd, times) == 0;
}

bool disk_cache_add(const struct disk_cache *cache, struct cache_entry *entry, cache_writer *writer,
		    const void *context)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || file_size(entry) > limit.rlim_cur)
		return false;
	// Its writer holds a lock, so an entry that is neither locked nor whole has been abandoned.
	SCOPED(close_fd) int fd = open_entry(cache, entry, O_RDONLY);
	if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0)
		return false;
	if (is_whole(fd, entry))
		return map(fd, entry);
	if (fd >= 0)
		unlinkat(cache->dir_fd, entry->name, 0);
	close_fd(&fd);
	fd = open_entry(cache, entry, O_RDWR | O_CREAT | O_EXCL);
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
		return false;
	// With its full size from the start, others count it against the limit.
	bool written = ftruncate(fd, (off_t)file_size(entry)) == 0 &&
		       writer(fd, entry->bytes.size, context) && seal(fd, entry);
	if (!written)
		unlinkat(cache->dir_fd, entry->name, 0);
	flock(fd, LOCK_UN); // The mapping would keep it.
	return written && is_whole(fd, entry) && map(fd, entry);
}
