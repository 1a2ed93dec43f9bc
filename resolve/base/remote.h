/*
 * Files on FUSE and network filesystems, which may never answer.
 *
 * A request that a FUSE server has read cannot be killed, and a thread that waits for one keeps
 * its whole process from exiting. So only helper processes touch such files, under a deadline.
 * What is learned of a filesystem holds for all threads, until it is unmounted or for a minute.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define REMOTE_MAX_BYTES (INT64_C(1) << 30)

enum filesystem_kind {
	FILESYSTEM_UNKNOWN,
	FILESYSTEM_LOCAL,
	FILESYSTEM_REMOTE,
	FILESYSTEM_SILENT, // It has missed a deadline, and is not asked while that verdict holds.
};

// All waiting for silent filesystems together takes at most half of @timeout.
void remote_set_timeout(int64_t timeout);

// For a thread that serves many processes: from now on it gives up on a filesystem that delivers
// nothing for @limit, and one that is silent leaves the others all their time.
void remote_limit_silence(int64_t limit);

struct file_identity {
	dev_t device; // 0 if it cannot be told.
	uint64_t inode;
	uint64_t mount; // Never used twice; 0 if the kernel does not tell.
};

// Of an O_PATH descriptor, without turning to a server. @mask is statx()'s: 0 for the device.
struct file_identity remote_identify(int path_fd, unsigned mask);

// The filesystem of an O_PATH descriptor. Never FILESYSTEM_UNKNOWN.
enum filesystem_kind remote_probe(int path_fd, struct file_identity *where);

// Whether the last filesystem that was probed on @device is silent.
bool remote_is_silent(dev_t device);

// Runs in the helper, so it must be async-signal-safe. Returns a descriptor, or -1 with errno set.
typedef int remote_opener(int start_fd, const void *context);

/**
 * Copy the file that @open_file opens on the mount @where into a memfd, and put its status in
 * @origin. Returns -1 with errno set: ETIMEDOUT if there was no answer, ETIME if the server is too
 * slow for a file of this size, and EFBIG past REMOTE_MAX_BYTES.
 */
int remote_copy(struct file_identity where, remote_opener *open_file, int start_fd,
		const void *context, struct stat *origin);
