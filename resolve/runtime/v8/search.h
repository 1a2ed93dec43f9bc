// Finds the function of some bytecode when its closure has moved, in the scripts that stacks have
// lately shown. Those existed at the time of the sample, as a script that is found now need not
// have.
#pragma once

#include "resolve/runtime/v8/slots.h"

// @shared is certain to have been on a stack.
void v8_search_note(struct v8 *v8, uint64_t shared);

// The SharedFunctionInfo that has @bytecode, or 0. The scripts of @frame's callers are tried too.
uint64_t v8_search_function(struct v8 *v8, const struct v8_frame *frame, uint64_t bytecode);
