// The part of a text dump that lists a runtime's tasks.
#pragma once

#include <stdio.h>

#include "sampler/dump/snapshot.h"

void dump_write_tasks(FILE *stream, const struct snapshot *snapshot);
