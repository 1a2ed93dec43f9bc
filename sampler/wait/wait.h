// Finds out what a blocked thread of a live process waits for.
#pragma once

#include "sampler/target/process.h"
#include "sampler/wait/wait_data.h"

// Holds caches of bounded size, for any number of processes. It belongs to the catalog's thread.
struct wait_reader;

struct wait_reader *wait_reader_create(struct catalog *catalog);
void wait_reader_destroy(struct wait_reader *reader);

// The holders of file locks are to be read anew.
void wait_reader_forget_locks(struct wait_reader *reader);

// While it skips them, a file lock is described without its owner.
void wait_reader_skip_locks(struct wait_reader *reader, bool skips);

/**
 * Describe @call, which @task is in with the stack @trace. It opens no file of the target's.
 *
 * A lock's owner is read now. If the thread has run since @call, it may well be the owner itself.
 */
struct wait wait_describe(struct wait_reader *reader, struct process *process,
			  const struct task *task, const struct task_syscall *call,
			  const struct trace *trace);
