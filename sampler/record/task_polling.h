// The part of a recording that counts tasks. Very many are read a part at a time, between samples.
#pragma once

#include "sampler/record/recording.h"

// It does nothing until it is due, and returns whether all tasks have been counted.
bool task_poll(struct recording *recording, int64_t now);

// If so, add them to @batch.
void task_publish(struct recording *recording, struct batch *batch);
