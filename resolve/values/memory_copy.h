// Pieces of a process's memory, copied with a thread's stack so that values are from its instant.
#pragma once

#include "resolve/space/space.h"
#include "resolve/unwind/capture.h"

#define POINTEE_BYTES 256 // What is copied from where a pointer leads.

// Zero-initialise it.
struct memory_copy {
	struct copied_block *blocks; // A vector.
	uint8_t *bytes; // A vector.
};

void memory_copy_add(struct memory_copy *copy, uint64_t start, struct bytes bytes);
void memory_copy_add_all(struct memory_copy *copy, const struct memory_copy *other);

/**
 * Add what the registers of @capture and the words of @stack lead to, as it is now. Their types
 * are not known yet, so each is taken for a pointer. Only anonymous memory and the files of
 * programs and libraries are read, and at most 256 KiB of them.
 */
void memory_copy_add_pointees(struct memory_copy *copy, const struct space *space,
			      const struct capture *capture, struct bytes stack);

// What the copy has from @address on. Empty if it has nothing.
struct bytes memory_copy_find(const struct memory_copy *copy, uint64_t address);
void memory_copy_release(struct memory_copy *copy);
