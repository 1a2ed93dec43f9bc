// The words that V8 keeps below a frame pointer, as they were when the stack was copied.
#pragma once

#include "resolve/runtime/v8/heap.h"

struct v8_frame {
	struct stack_reader *stack;
	uint64_t pc;
	bool exact; // The pc is no return address.
	uint64_t sp, fp; // The second is 0 if the code has no frame.
	uint64_t closure; // If it has none, the register in which a call passes the function.
};

// Zero if the slot has not been pushed yet.
static inline uint64_t v8_slot(const struct v8_frame *frame, int32_t offset)
{
	uint64_t address = frame->fp + (uint64_t)(int64_t)offset, word = 0;
	if (frame->fp && address >= frame->sp)
		stack_read(frame->stack, address, V8_WORD, &word);
	return word;
}

// A function's frame has its context where any other has an even number for its type.
static inline bool v8_frame_has_function(const struct v8 *v8, const struct v8_frame *frame)
{
	return v8_is_pointer(v8_slot(frame, v8->layout.frame.marker)) &&
	       v8_is_pointer(v8_slot(frame, v8->layout.frame.function));
}

static inline uint64_t v8_frame_closure(const struct v8 *v8, const struct v8_frame *frame)
{
	return frame->fp ? v8_slot(frame, v8->layout.frame.function) : frame->closure;
}

// Only a candidate. A young closure is moved within milliseconds, and although its old copy keeps
// this field for a while, any other object may be there by now.
static inline uint64_t v8_frame_shared(struct v8 *v8, const struct v8_frame *frame)
{
	return v8_field(v8, v8_frame_closure(v8, frame), v8->layout.function_shared);
}
