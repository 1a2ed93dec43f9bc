// Where a release of CPython keeps things, on any 64-bit ABI.
#pragma once

#include "resolve/runtime/memory.h"

// Offsets in bytes. One that a release lacks is 0.
struct python_layout {
	unsigned minor;
	unsigned header; // The size of a PyObject, from which the fields of most objects follow.
	struct {
		unsigned interpreters, gil;
	} runtime;
	struct {
		unsigned next, threads, modules, gil_pointer;
	} interpreter;
	struct {
		unsigned holder, locked;
	} gil;
	struct {
		unsigned next, interpreter, frame, ident, tid;
	} thread;
	struct {
		unsigned frame,
			previous; // In 3.11 and 3.12, a thread's @frame leads to one of these.
	} cframe;
	struct {
		unsigned previous, code, instruction, locals, owner, top, bytecode_index;
	} frame;
	struct {
		unsigned file, name, lines, first_line, version, first_traceable, bytecode,
			thread_bytecode;
	} code;
};

#define PYTHON_OLDEST 8
#define PYTHON_NEWEST 15

// For 3.@minor, whose _PyRuntime is at @runtime. False if the target's own table fails its check.
bool python_layout_find(struct memory *memory, unsigned minor, uint64_t runtime,
			struct python_layout *ret);
