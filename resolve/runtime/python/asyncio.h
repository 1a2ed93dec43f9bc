// The tasks of asyncio, from 3.11 on.
#pragma once

#include "resolve/runtime/python/cpython.h"

void python_list_tasks(struct runtime *runtime, const struct task_request *request,
		       struct task_list *ret);
