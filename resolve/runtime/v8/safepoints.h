// The calls in optimised code, from the table that follows its instructions.
#pragma once

#include "resolve/runtime/v8/engine.h"

// When code is deoptimised, its running calls are made to return to trampolines at its end.
struct v8_call {
	uint64_t returns_to; // An offset: where the call ends, or its trampoline.
	uint32_t end;
	int32_t record; // The index of its entry in the deoptimisation data, or -1.
	uint64_t frame_size, caller; // As they were last seen at this call.
	struct v8_source_frame *frames; // A vector, outermost first, once the record has been read.
};

// A sorted vector, for the @size bytes of instructions at @start.
struct v8_call *v8_calls_read(struct v8 *v8, uint64_t start, uint32_t size, bool is_maglev);
