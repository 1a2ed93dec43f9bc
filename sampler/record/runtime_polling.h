// The part of a recording that asks runtimes for their threads' names and their tasks.
#pragma once

#include "sampler/record/recording.h"

// Both do nothing until they are due.
void runtime_poll_names(struct recording *recording, int64_t now);
void runtime_poll_tasks(struct recording *recording, int64_t now, struct batch *batch);
