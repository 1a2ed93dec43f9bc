// What the parts that describe a wait have in common.
#pragma once

#include "resolve/base/pacer.h"
#include "sampler/wait/libc.h"
#include "sampler/wait/owner.h"
#include "sampler/wait/sockets.h"
#include "sampler/wait/wait_data.h"

struct wait_reader {
	struct catalog *catalog;
	struct known_text *texts; // A hash map.
	size_t text_bytes;
	struct libcs libcs;
	struct owners owners;
	struct sockets sockets;
	char *file_locks; // The text of /proc/locks.
	struct pacer file_locks_pacer;
	bool skips_file_locks;
};

// One call that is being described.
struct wait_query {
	struct wait_reader *reader;
	struct process *process;
	const struct task *task;
	const char *call; // Its name; for restart_syscall, that of the call that it continues.
	uint64_t arguments[SYSCALL_ARGUMENTS];
	const struct trace *trace;
	struct wait wait;
};

void wait_reader_release(struct wait_reader *reader);

// @text in the catalog's pool, or @otherwise once a long run has put too much there.
const char *wait_reader_keep(struct wait_reader *reader, const char *text, const char *otherwise);

// A number from the fdinfo of a descriptor of the target's, or 0.
long wait_query_fd_number(const struct wait_query *query, int fd, const char *key);

// Read an integer of the target's. False if it cannot be read.
bool wait_query_read(const struct wait_query *query, uint64_t address, unsigned size, int64_t *ret);
