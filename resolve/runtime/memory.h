/*
 * Reads a runtime's objects. They are small and lie close together, so whole blocks are read and
 * kept until the reading ends. Failure sticks, so a reader checks once for each object.
 */
#pragma once

#include <sys/param.h>

#include "resolve/space/space.h"

// Set the first three fields, and zero the rest.
struct memory {
	struct space *space;
	const struct arch *arch;
	const struct module *module; // The runtime's own, or NULL.
	bool failed;
	uint64_t reading; // Counts the calls of memory_begin() and memory_refresh().
	uint64_t begun_in; // The @reading of the last memory_begin().
	int64_t shared_since, shared_now; // As set by memory_share_since(); else 0.
	struct memory_block *blocks;
};

// Forget what was read, and any failure.
void memory_begin(struct memory *memory);
// The same in the course of one task, in order to see what has changed.
void memory_refresh(struct memory *memory);
// Until either of those, what has not changed since @time is being read. So blocks will do that
// earlier readings of this kind have read since then.
void memory_share_since(struct memory *memory, int64_t time);
void memory_release(struct memory *memory);

// These give zeros for what cannot be read.
bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size);
uint64_t memory_uint(struct memory *memory, uint64_t address, unsigned size);

static inline int64_t memory_int(struct memory *memory, uint64_t address, unsigned size)
{
	return sign_extend(memory_uint(memory, address, size), 8 * size);
}

static inline uint64_t memory_word(struct memory *memory, uint64_t address)
{
	return memory_uint(memory, address, memory->arch->word_size);
}

// A C string, cut to fit @buffer, which it returns.
char *memory_string(struct memory *memory, uint64_t address, char *buffer, size_t size);

// Whether every read since the last call succeeded.
static inline bool memory_check(struct memory *memory)
{
	bool failed = memory->failed;
	memory->failed = false;
	return !failed;
}

// Finds a loop in a linked list, by Brent's method. Zero-initialise it.
struct loop_check {
	uint64_t mark, steps;
};

static inline bool loop_check_meets(struct loop_check *check, uint64_t node)
{
	if (node == check->mark)
		return true;
	check->steps++;
	if (powerof2(check->steps))
		check->mark = node;
	return false;
}
