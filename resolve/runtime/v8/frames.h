// Steps through V8's frames, and has each named in the way that suits its code.
#pragma once

#include "resolve/runtime/v8/engine.h"

enum runtime_step_result v8_step(struct runtime *runtime, struct runtime_step *step);

// Empty every cache.
void v8_forget(struct v8 *v8);
