// What is known of one CPython process. The files of this folder each own a part of it.
#pragma once

#include "resolve/base/containers.h"
#include "resolve/base/pacer.h"
#include "resolve/runtime/python/layout.h"
#include "resolve/runtime/runtime.h"

// A PyThreadState. A thread has one for each interpreter that it has entered.
struct python_state {
	uint64_t tid; // The key by which they are sorted.
	uint64_t address, interpreter;
	uint64_t ident; // As threading.get_ident() gives it.
};

struct python_type_name {
	char text[64];
};

struct python {
	struct runtime runtime;
	struct python_layout layout;
	uint64_t address; // Of _PyRuntime.

	// functions.c
	struct python_function *functions; // A sorted vector.
	bool knows_eval;

	// states.c
	struct python_state *states; // A sorted vector.
	uint64_t *interpreters; // A vector.
	struct pacer scans;
	unsigned tid_offset; // In the C library's thread structure; 0 until it is known.
	bool layout_proved;

	// objects.c
	struct python_type {
		uint64_t address, reading;
		struct python_type_name name;
	} types[61];

	// code.c
	struct python_code *codes; // A hash map, by address.
	size_t code_bytes;
	uint64_t code_type;
};

static inline struct python *python_of(struct runtime *runtime)
{
	return (struct python *)runtime;
}

static inline uint64_t python_word(struct python *python, uint64_t address)
{
	return memory_uint(&python->runtime.memory, address, 8);
}
