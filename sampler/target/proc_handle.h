// The descriptors through which a process is seen. None of them can reach a later one of that ID.
#pragma once

#include "resolve/base/address.h"
#include "resolve/base/file.h"
#include "resolve/space/maptree.h"

struct proc_handle {
	pid_t pid;
	int tasks_fd; // /proc/PID/task
	int dir_fd; // /proc/TID of a thread that lives: the leader's is empty once it has exited.
	int mem_fd; // -1 if it was refused, with the errno in @mem_refusal.
	int mem_refusal;
	bool mem_stale; // The process has called exec or has exited since @mem_fd was opened.
	struct file_view view;
	char *root_prefix; // Its root directory as we would name it; "" unless it is in a chroot.
	pid_t inner_pid; // In its own PID namespace.
	struct maptree remote; // Mappings whose pages a server may have to supply.
};

// @tasks_fd and @pid are set. False, with errno set, if no thread is left or all are refused.
bool proc_handle_connect(struct proc_handle *proc);
bool proc_handle_open_memory(struct proc_handle *proc); // The same, but it keeps its view.
void proc_handle_disconnect(struct proc_handle *proc); // Closes only the descriptors.
void proc_handle_close(struct proc_handle *proc);

// Unlike process_vm_readv(), this does not wait for a page that userfaultfd would have to supply.
size_t proc_handle_read(struct proc_handle *proc, struct live_addr address, void *buffer,
			size_t size);

// From now on, read the mappings of @device only where they are resident. Waiting for a page
// would hold the target's memory map locked, and might never end.
void proc_handle_distrust(struct proc_handle *proc, const struct maptree *maps, dev_t device);

// The entry in map_files for a mapping with exactly these bounds.
struct map_file_name {
	char text[48];
};
struct map_file_name proc_handle_map_file(struct live_addr start, struct live_addr end);

// Where a link in the process's directory leads, which the caller frees; or NULL.
char *proc_handle_read_link(const struct proc_handle *proc, const char *name);
