// Follows a path one name at a time, as a process with another root directory would.
#pragma once

#include "resolve/base/remote.h"

/**
 * An O_PATH descriptor for @path, or -1 with errno set. Neither ".." nor a symbolic link leads
 * out of @root_fd.
 *
 * With @remote, the walk ends with EREMOTE before it touches a filesystem that may not answer,
 * and says which it is. Without, it is async-signal-safe.
 */
int path_walk(int root_fd, const char *path, struct file_identity *remote);
