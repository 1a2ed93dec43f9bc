// Names the frames of the interpreter, of baseline code, and of built-in functions.
#pragma once

#include "resolve/runtime/v8/functions.h"
#include "resolve/runtime/v8/slots.h"

#define V8_NO_OFFSET INT32_MIN

// The site of @offset in @bytecode, which @frame runs. NULL unless its function is certain.
struct site *v8_bytecode_site(struct v8 *v8, const struct v8_frame *frame, uint64_t bytecode,
			      int32_t offset);

// NULL unless @frame runs a function that has a name and no script, such as forEach.
struct site *v8_builtin_site(struct v8 *v8, const struct v8_frame *frame);

// The place of @offset in the bytecode of @shared, which is certain to be the function.
bool v8_shared_frame(struct v8 *v8, uint64_t shared, int32_t offset, struct v8_source_frame *ret);

void v8_forget_functions(struct v8 *v8);
