// The part of a text dump that lists a runtime's tasks.
#pragma once

#include <stdio.h>

#include "sampler/dump/snapshot.h"

// Before the threads, which in Go say little unless one has crashed.
bool dump_tasks_come_first(const struct snapshot *snapshot);

void dump_write_tasks(FILE *stream, const struct snapshot *snapshot);
