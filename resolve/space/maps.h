// The text of /proc/PID/maps.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "resolve/base/address.h"
#include "resolve/base/strings.h"

struct mapping {
	struct live_addr start, end;
	uint64_t offset;
	dev_t device;
	uint64_t inode; // 0 for anonymous memory.
	const char
		*path; // As the kernel prints it, with any " (deleted)". A tree has its own copy.
	bool readable, executable;

	int64_t since; // Captures before this time may have seen something else here.
	int64_t reported_at; // By perf, of a process that may be gone by now; else 0.
	bool bound; // @module has been sought.
	struct module *module; // NULL for code that has no file.
};

// A vector of the well-formed lines of @text, which the caller frees.
struct mapping *maps_parse(const char *text, struct strings *pool);

// The length of a mapped file's path, less the " (deleted)" that the kernel may have added.
size_t maps_path_length(const char *path);

// Shared memory, which a JIT compiler may write code into, is listed as a file too.
bool maps_is_shared_memory(const char *path);

bool mapping_same_file(const struct mapping *a, const struct mapping *b);

// Whether both would put the same byte of the same file at the same address.
bool mapping_same_place(const struct mapping *a, const struct mapping *b);
