// Goroutines in a text dump.
#pragma once

#include <stdio.h>

#include "resolve/runtime/task.h"

// @groups is a vector, and not empty.
void dump_write_goroutines(FILE *stream, const struct task_group *groups);
