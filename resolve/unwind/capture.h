// What is known of a thread at one moment. The unwinder never learns how it was obtained.
#pragma once

#include <sys/types.h>

#include "resolve/arch/arch.h"

#define CAPTURE_RANGES 12

struct stack_range {
	uint64_t start;
	struct bytes bytes; // Borrowed.
};

struct capture {
	const struct arch *arch;
	int64_t time;
	struct regs regs;
	bool faulted; // The pc may be the bad address that the thread called.
	bool from_core;
	const struct memory_copy *pointees; // With --locals, what was copied during a stop.
	struct stack_range ranges[CAPTURE_RANGES];
	unsigned range_count;

	// For a runtime whose frames are on the heap, one of these two, or neither.
	pid_t held_tid; // The thread, if it stays as it is while it is unwound.
	struct runtime_stack *runtime_stack; // What was read while it was stopped.

	// Optional: supply the memory at @address as it was at @time, valid until the next call.
	bool (*fetch)(void *context, uint64_t address, struct stack_range *ret);
	void *context;
};

// Reads words from a capture, and remembers what it could not read.
struct stack_reader {
	const struct capture *capture;
	struct stack_range recent;
	uint64_t missing; // The address of the last read that failed.
	bool failed;
};

bool stack_reader_seek(struct stack_reader *reader, uint64_t address, unsigned size);

static inline bool stack_range_holds(const struct stack_range *range, uint64_t address,
				     unsigned size)
{
	return range->bytes.size >= size && address - range->start <= range->bytes.size - size;
}

static inline bool stack_read(struct stack_reader *reader, uint64_t address, unsigned size,
			      uint64_t *ret)
{
	const struct stack_range *range = &reader->recent;
	if (!stack_range_holds(range, address, size) && !stack_reader_seek(reader, address, size))
		return false;
	*ret = load_uint(range->bytes.data + (address - range->start), size,
			 reader->capture->arch->big_endian);
	return true;
}
