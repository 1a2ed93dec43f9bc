// A code object's table from instructions to lines, in each of its three formats.
#pragma once

#include "resolve/base/cursor.h"

// The line of the instruction @offset bytes into the code, for 3.@minor; 0 if it has none.
unsigned python_line_at(unsigned minor, struct bytes table, int64_t first_line, uint64_t offset);
