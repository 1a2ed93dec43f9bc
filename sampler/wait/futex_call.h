// A call that waits on a futex, and the memory around that.
#pragma once

#include <linux/futex.h>

#include "sampler/wait/libc.h"
#include "sampler/wait/wait_data.h"

struct futex_call {
	const struct arch *arch;
	struct catalog *catalog;
	struct space *space;
	const char *name; // Of the system call.
	const uint64_t *arguments;
	struct libc_caller caller;
};

struct futex {
	const struct futex_call *call;
	uint64_t address;
	unsigned command;
	uint32_t expected;
	bool is_private;
};

// The 32-bit fields of an object.
struct futex_fields {
	uint32_t at[8];
};

// These give zeros for memory that cannot be read.
struct futex_fields futex_read_fields(const struct futex *futex, uint64_t address, size_t count);
uint64_t futex_read_pointer(const struct futex *futex, uint64_t address);

void futex_set_owner(struct wait *wait, uint32_t tid);
