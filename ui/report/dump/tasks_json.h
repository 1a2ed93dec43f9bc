// The tasks of a JSON dump.
#pragma once

#include <stdio.h>

#include "resolve/runtime/task.h"

// The elements of the array, with commas between them. @tasks is a vector.
void tasks_write_json(FILE *stream, const struct runtime_task *tasks);
