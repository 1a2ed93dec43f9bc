// The ELF objects in which a JIT compiler describes its code to debuggers.
#pragma once

#include "resolve/arch/arch.h"

#define JIT_OBJECT_MAX (UINT64_C(256) << 20)

// The target's memory. @read returns how many bytes it could read.
struct jit_memory {
	const struct arch *arch;
	size_t (*read)(void *context, struct live_addr address, void *buffer, size_t size);
	void *context;
};

struct jit_summary {
	struct link_range *code; // A vector, which the caller frees. These are live addresses too.
	uint32_t checksum; // Of the section headers and the first symbols.
	uint64_t cost; // In bytes read.
};

// Of the object of @size bytes at @address. It has no code if it is no object that we can use.
struct jit_summary jit_object_summarize(const struct jit_memory *memory, struct live_addr address,
					uint64_t size);

/**
 * Make an ordinary program of that object, in a new memfd, or return -1. The object has no segments
 * and is not relocated: only its section headers say where its code is. It must still have
 * the @checksum of its summary.
 */
int jit_object_link(const struct jit_memory *memory, struct live_addr address, uint64_t size,
		    uint32_t checksum);
