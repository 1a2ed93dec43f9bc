// A profile's stack as a list of functions with their source lines.
#pragma once

#include "sampler/record/stacks.h"

struct stack_line {
	char *function;
	char *source; // "file:line", or "".
	const char *module;
	bool inlined;
};

// A vector, innermost first, which ends once it has @limit lines.
struct stack_line *stack_lines_list(const struct stack *stack, size_t limit);
void stack_lines_free(struct stack_line *lines);
