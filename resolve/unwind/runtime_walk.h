// Lets a runtime step through its generated code, and name that code's frames.
#pragma once

#include "resolve/runtime/merge.h"
#include "resolve/unwind/step.h"

// Set the first two fields for each walk. Using it again reuses its memory.
struct runtime_walk {
	struct runtime *runtime;
	enum frames_mode mode;
	struct site **names; // A vector, for the newest frame.
	struct placed_site *placed; // A vector, for all frames so far.
};

// If the result is RUNTIME_STEP_TO_CALLER, the caller has been added.
enum runtime_step_result runtime_walk_step(struct walk *walk);

void runtime_walk_release(struct runtime_walk *walk);
