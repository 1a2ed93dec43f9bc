// The part of a recording that counts tasks. Very many are read a part at a time, between samples.
#pragma once

#include "sampler/record/recording.h"

// It does nothing until it is due, and adds to @batch only once all tasks have been counted.
void task_poll(struct recording *recording, int64_t now, struct batch *batch);
