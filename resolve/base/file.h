// Opening paths that the target chose.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define USER_SELF ((uid_t)-1)

// Whose file permissions apply.
struct user {
	uid_t uid; // USER_SELF for our own.
	gid_t gid;
};

// A view of the filesystem: a process's root directory and its user.
struct file_view {
	int root_fd; // -1 for our own root.
	struct user user;
};

#define OWN_VIEW ((struct file_view){ -1, { USER_SELF, 0 } })

/**
 * Open @path, relative to @dir_fd, for reading.
 *
 * Anything but a regular file fails with EINVAL and is never opened, so a FIFO
 * cannot block us and no device driver runs. Returns -1 with errno set.
 */
int file_open_regular(int dir_fd, const char *path);

struct found_file {
	int fd; // -1, with errno set, on failure.
	bool copied; // It is on a remote filesystem, so @fd is a copy: see remote.h.
	struct stat origin; // Of the file itself.
};

// The same for an absolute @path in @view. Root gets no more than the view's user would.
struct found_file file_find(struct file_view view, const char *path);
int file_open_in_view(struct file_view view, const char *path);

// The same for one of the links in /proc/PID.
struct found_file file_follow_link(int dir_fd, const char *name);

// For paths that a library opens by itself: whether doing so might block or run a driver.
bool file_is_hazard(struct user user, const char *path);

// A clause that can follow "which", for an errno of these calls that is worth telling; else NULL.
const char *file_explain(int code);

// Make the calling thread use @user's file permissions, if we are root, until file_resume_self().
void file_act_as(struct user user);
void file_resume_self(struct user user);

// Whether @fd is the file that gave @then, and has not been written to since.
bool file_unchanged(int fd, const struct stat *then);

// Whether @fd is our own root directory. Another mount namespace's may have the same inode.
bool file_is_own_root(int fd);

// With a descriptor of its own, which the caller closes.
struct file_view file_view_copy(struct file_view view);
