// The inner loop of every sample: steps whose rules need only offsets, and whose checks all pass.
#pragma once

#include "resolve/unwind/step.h"

// Adds the callers that walk_step() would, up to the first step that needs more. It never fails.
void plain_steps_take(struct walk *walk);
