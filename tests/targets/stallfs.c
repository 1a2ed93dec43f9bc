/*
 * stallfs DIRECTORY MOUNTPOINT: shows a directory through FUSE, without caching.
 * Once a file called "stall" is there, it reads each request and never answers.
 * While one called "slow" is there, it delivers about 4 MB a second.
 */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>

#include "target.h"

static int directory;

static const char *admit(const char *path)
{
	while (faccessat(directory, "stall", F_OK, 0) == 0)
		pause();
	return path[1] ? path + 1 : ".";
}

static void *start(struct fuse_conn_info *connection, struct fuse_config *config)
{
	(void)connection;
	config->entry_timeout = config->attr_timeout = 0;
	announce_ready();
	return NULL;
}

static int get_status(const char *path, struct stat *status, struct fuse_file_info *file)
{
	(void)file;
	return fstatat(directory, admit(path), status, 0) < 0 ? -errno : 0;
}

static int read_file(const char *path, char *buffer, size_t size, off_t offset,
		     struct fuse_file_info *file)
{
	(void)file;
	int fd = openat(directory, admit(path), O_RDONLY);
	if (faccessat(directory, "slow", F_OK, 0) == 0)
		usleep((useconds_t)(size / 4));
	ssize_t length = pread(fd, buffer, size, offset);
	close(fd);
	return length < 0 ? -EIO : (int)length;
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = { .init = start,
							   .getattr = get_status,
							   .read = read_file };
	if (argc != 3)
		return 64;
	directory = open(argv[1], O_PATH);
	char *arguments[] = { argv[0], "-f", "-s", argv[2], NULL };
	return fuse_main(4, arguments, &operations, NULL);
}
