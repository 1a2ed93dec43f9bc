// What is known of one Go program.
#pragma once

#include "resolve/image/gotab.h"
#include "resolve/runtime/go/layout.h"
#include "resolve/runtime/runtime.h"

// The fields after @minor are found when goroutines are first asked for, so a profile pays nothing
// for it.
struct go_program {
	struct runtime runtime;
	unsigned long minor; // Of its release, or 0.
	char *problem; // Why its goroutines could not be read at the last attempt, or NULL.
	struct gotab table;
	struct go_layout layout;
	uint8_t wrapper_id; // Of the functions that Go's own tracebacks leave out; 0 if unknown.
	// The addresses of the runtime's variables, or 0.
	uint64_t allgs, wait_reasons, last_gc;
};

static inline struct go_program *go_program_of(struct runtime *runtime)
{
	return (struct go_program *)runtime;
}

// As gotab_open(). The table lasts while the image's file is open.
bool go_open_table(const struct image *image, struct gotab *ret);
