// The few frames of a stack that say in a word where a thread is.
#pragma once

#include "resolve/unwind/trace.h"

// Either may be NULL.
struct code_place {
	struct site *function;
	struct site
		*caller; // If @function is the C library's, the program's function that called it.
};

// The innermost function, where the C library's internals go by the one that the program called.
struct code_place code_place_of_running(const struct trace *trace);

// The innermost function that is the program's own, as far as that can be told; or NULL.
struct site *code_place_of_waiting(const struct trace *trace);

// NULL if @site is NULL, has yet to be named, or lies in no known function.
const char *code_place_name(const struct site *site);
