// The bytes of one variable, wherever its location puts them.
#pragma once

#include "resolve/values/activation.h"

#define MAX_ASSEMBLED_BYTES 256

struct object {
	const struct thread_state *thread;
	bool in_memory;
	bool in_frame; // It has one place in the frame throughout, whether it is set yet or not.
	uint64_t address;
	// Otherwise it is put together from registers, constants and pieces of memory.
	uint8_t bytes[MAX_ASSEMBLED_BYTES];
	const char *missing[MAX_ASSEMBLED_BYTES]; // NULL for each byte that is known.
};

// These return NULL, or why the bytes are missing. @size is that of the variable's type.
const char *object_locate(const struct activation *activation, Dwarf_Die *variable, uint64_t size,
			  struct object *ret);
const char *object_read(const struct object *object, uint64_t offset, size_t size, uint8_t *ret);
const char *object_read_number(const struct object *object, uint64_t offset, uint64_t size,
			       uint64_t *ret);

// Returns how many of the bytes it has, from the first on.
size_t object_read_some(const struct object *object, uint64_t offset, size_t size, uint8_t *ret);

// A DW_AT_const_value, extended to 64 bits.
bool constant_read(Dwarf_Attribute *attribute, uint64_t *ret);
