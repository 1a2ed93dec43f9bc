// Where the runtime's structures have their fields, by the type data that every Go program has.
#pragma once

#include "resolve/runtime/memory.h"

#define GO_MAX_G_BYTES 1024

enum go_field {
	// Of a goroutine, the runtime's g.
	GO_STACK_START,
	GO_STACK_END,
	GO_THREAD,
	GO_SELF,
	GO_SP,
	GO_PC,
	GO_LR,
	GO_SYSCALL_SP,
	GO_SYSCALL_PC,
	GO_STATUS,
	GO_ID,
	GO_WAIT_REASON,
	GO_SWITCHES, // How often it has stopped running, in 8 bits.
	GO_START_PC,
	GO_CREATOR_PC,
	GO_CREATOR_ID, // From Go 1.21 on.
	GO_WAIT_SINCE,
	// Of its thread, the runtime's m.
	GO_THREAD_ID,
	GO_SYSCALLS,
	GO_FIELD_COUNT,
	GO_FIRST_THREAD_FIELD = GO_THREAD_ID
};

struct go_layout {
	struct go_offset {
		uint32_t offset;
		uint32_t size; // 1, 4 or 8; 0 if this release lacks the field.
	} fields[GO_FIELD_COUNT];
	uint32_t g_bytes; // All fields of a goroutine lie within this many.
};

// The address of the description of runtime.g, or 0. @types holds the type data at @start.
uint64_t go_layout_find_type(const struct arch *arch, struct bytes types, uint64_t start);

// False if a field is missing, or cannot be right.
bool go_layout_read(struct memory *memory, uint64_t g_type, struct go_layout *ret);
