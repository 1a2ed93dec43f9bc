// Names the frames of the interpreter, of baseline code, and of built-in functions.
#pragma once

#include "resolve/runtime/v8/functions.h"
#include "resolve/runtime/v8/slots.h"

#define V8_NO_OFFSET INT32_MIN

// The function of @bytecode, which @frame runs. NULL unless it is certain. @last is what
// that was before, or NULL.
const struct v8_function *v8_running_function(struct v8 *v8, const struct v8_frame *frame,
					      uint64_t bytecode, const struct v8_function *last);

struct site *v8_bytecode_site(struct v8 *v8, const struct v8_function *function, int32_t offset);

// NULL unless @frame runs a function that has a name and no script, such as forEach.
struct site *v8_builtin_site(struct v8 *v8, const struct v8_frame *frame);
