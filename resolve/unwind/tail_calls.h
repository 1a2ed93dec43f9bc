/*
 * Functions that were called, but have left the stack by a jump to the next one.
 *
 * This reads instructions and not DWARF's call sites, so it needs no debug file and waits for none.
 */
#pragma once

#include "resolve/unwind/trace.h"

// Set the @tail_calls of each frame.
void tail_calls_find(struct catalog *catalog, struct trace *trace);

// Those between @caller and the frame before it in @trace. NULL if there are none to be shown.
static inline const struct tail_calls *tail_calls_of(const struct trace *trace,
						     const struct frame *caller)
{
	// Among a runtime's frames they would be plumbing too.
	return caller->tail_calls && caller > trace->frames && !caller->is_plumbing &&
			       !caller[-1].is_plumbing && caller[-1].module
		       ? caller->tail_calls
		       : NULL;
}

/**
 * The same as frames, innermost first; returns how many. Once the sites have names, this leaves out
 * a jump between two parts of one function, such as check and check.cold.
 */
size_t tail_calls_list(const struct trace *trace, const struct frame *caller,
		       struct frame ret[MAX_TAIL_CALLS]);
