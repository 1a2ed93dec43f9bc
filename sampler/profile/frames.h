// The frames of a profile's stack, as every view and export shows them.
#pragma once

#include "sampler/profile/sites.h"

struct stack_frame {
	const struct place *line;
	const struct site *site;
	bool inlined; // Into the next frame.
};

/**
 * Set the vector @frames to those of @stack, innermost first.
 *
 * Without @internals, time inside the C library belongs to the function by which it was entered,
 * and the same goes for the standard libraries of C++ and Rust. With them, only the C library's
 * innermost frames that have no name are left out: every blocking call may share those.
 */
void stack_list_frames(const struct stack *stack, bool internals, struct stack_frame **frames);

// The index in the vector @frames of the line that is most the user's own: the innermost of a
// script, or else of a script's library, of the program, or of any code. Their number for a label
// alone.
size_t frames_find_own(const struct stack_frame *frames);

// That line of @stack, or NULL.
const struct place *stack_own_line(const struct stack *stack);
