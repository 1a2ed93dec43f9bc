// Lets go of what a recording no longer needs, so that it can go on for ever.
#pragma once

#include "sampler/record/recording.h"

// Whether so many stacks or open files have piled up that the next batch should be made early.
bool epochs_need_batch(const struct recording *recording);

// Close idle files, and begin a new epoch if one is due. Call it straight after a batch is made:
// the batch then holds the files that are yet to be named, and no charge refers to a stack.
void epochs_advance(struct recording *recording, int64_t now);
