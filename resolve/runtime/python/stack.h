// A thread's Python frames.
#pragma once

#include "resolve/runtime/python/cpython.h"

void python_read_stack(struct runtime *runtime, pid_t tid, struct runtime_stack *ret);

// The innermost frame of the state at @address, or 0.
uint64_t python_current_frame(struct python *python, uint64_t address);
