// Steps through each kind of generated code, and checks the caller that it finds.
#pragma once

#include "resolve/runtime/hotspot/jvm.h"

enum runtime_step_result hotspot_step(struct runtime *runtime, struct runtime_step *step);
void hotspot_mark_plumbing(struct runtime *runtime, struct trace *trace);
