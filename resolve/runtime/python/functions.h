// The interpreter's own functions: which run Python code, and which only lead to those.
#pragma once

#include "resolve/runtime/python/cpython.h"

// Read the module's symbols. This also finds _PyRuntime, if that is not exported.
void python_list_functions(struct python *python);

bool python_interprets(struct runtime *runtime, const struct trace *trace);
void python_anchor(struct runtime *runtime, const struct trace *trace, struct runtime_stack *stack);
void python_mark_plumbing(struct runtime *runtime, struct trace *trace);
