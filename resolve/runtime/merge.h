// Puts interpreted frames in their places among the native ones.
#pragma once

#include "resolve/runtime/runtime.h"

// What --frames chooses.
enum frames_mode {
	FRAMES_MIXED, // A runtime's frames in place of its interpreter's own.
	FRAMES_ALL,
	FRAMES_NATIVE, // No runtime is read.
};

/**
 * @stack is of the same instant as the native @trace, or has not been read. If its frames are
 * missing or do not fit, the trace stays native, and its @runtime_problem says why.
 */
void runtime_merge(struct runtime *runtime, struct runtime_stack *stack, enum frames_mode mode,
		   struct trace *trace);

// A runtime's frame, and the index of the physical frame that runs it.
struct placed_site {
	struct site *site;
	size_t index;
};

// Put each of @placed, a vector in the order of @trace, before its physical frame.
void runtime_merge_placed(struct runtime *runtime, const struct placed_site *placed,
			  enum frames_mode mode, struct trace *trace);

// For a profile: if the futex at @address is the GIL's, end the mixed @trace in a label for that.
void runtime_label_gil_wait(struct runtime *runtime, pid_t tid, uint64_t address,
			    struct trace *trace);
