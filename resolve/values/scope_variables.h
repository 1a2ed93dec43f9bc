// Lists the variables that are in scope in one frame, with their values.
#pragma once

#include "resolve/values/activation.h"

// A vector in @store, for the frame's function and those inlined at its pc; or NULL.
const struct variable *scope_variables_read(const struct activation *activation,
					    struct link_addr address, struct variable_store *store);
