// The list of runtimes, and the search for one in a process.
#pragma once

#include "resolve/runtime/runtime.h"

extern const struct runtime_type *const runtime_types[]; // Ends with NULL.

// NULL if there is none of that name.
const struct runtime_type *runtime_type_by_name(const char *name);

// Whether @file, which may be NULL, is of the libraries of @language, and not the program's own.
bool runtime_is_library_file(const char *language, const char *file);

// The same for a native @function.
bool runtime_is_library_function(const char *function, const char *file);

// The runtime of @space, or NULL. If there is none yet, or one that gives way, another is sought in
// the modules of @trace; and in all modules if @trace has generated code.
struct runtime *runtime_detect(struct catalog *catalog, struct space *space,
			       const struct trace *trace, size_t max_frames);

// Look for a runtime that has attach(), before there is any trace.
void runtime_attach(struct catalog *catalog, struct space *space, size_t max_frames);
