// A directory for our own files, at a path that comes from the environment.
#pragma once

/**
 * Open the directory at the absolute @path, and make the last two parts of the path if need be.
 *
 * Returns -1 if it is not ours, if others may write to it, or if the way there leads onto a remote
 * filesystem or through what belongs to anyone but us and root. So root, with another user's HOME,
 * leaves nothing there, and follows no link that this user made.
 */
int private_dir_open(const char *path);
