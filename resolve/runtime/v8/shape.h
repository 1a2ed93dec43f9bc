/*
 * Whether x86-64 code of V8's has its frame at some instruction. It has none in its prologue and
 * epilogue, and most builtins have none on their fast paths. The frame pointer is then the
 * caller's.
 */
#pragma once

#include "resolve/arch/symbolic.h"
#include "resolve/runtime/v8/code.h"

struct v8_shape {
	bool is_frameless;
	// If so, this is in a register, or at an offset from the stack pointer, or unknown.
	struct symbolic return_address;
};

struct v8_shape v8_builtin_shape(struct v8 *v8, struct link_addr pc);
struct v8_shape v8_code_shape(struct v8 *v8, const struct v8_code *code, uint64_t pc);

void v8_forget_shapes(struct v8 *v8);
