// The arguments and local variables of a Python frame.
#pragma once

#include "resolve/runtime/python/cpython.h"

// A vector, which @store keeps. A variable that is not bound is left out.
const struct variable *python_read_locals(struct python *python, uint64_t frame,
					  struct variable_store *store);
