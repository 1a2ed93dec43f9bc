// What Python knows of its threads: their names, the GIL, and the locks that they wait for.
#pragma once

#include "resolve/runtime/python/cpython.h"

void python_list_threads(struct runtime *runtime, struct runtime_thread **ret);
struct runtime_wait python_describe_wait(struct runtime *runtime, pid_t tid, uint64_t address,
					 const struct trace *trace);
