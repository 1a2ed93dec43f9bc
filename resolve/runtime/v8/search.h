// Finds the function of some bytecode when its closure has moved, in the scripts that stacks have
// lately shown. Those existed at the time of the sample, as a script that is found now need not
// have.
#pragma once

#include "resolve/runtime/v8/scripts.h"
#include "resolve/runtime/v8/slots.h"

// A frame of the sample leads to @script, which may be NULL.
void v8_search_note(struct v8 *v8, struct v8_script *script);

// The SharedFunctionInfo that has @bytecode, or 0. The scripts of @frame's callers are tried too.
uint64_t v8_search_function(struct v8 *v8, const struct v8_frame *frame, uint64_t bytecode);

// Whether a search would look in @script, which may be NULL.
bool v8_search_covers(const struct v8 *v8, const struct v8_script *script);
