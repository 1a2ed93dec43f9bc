// Tells the start of a fiber's or a coroutine's stack, which nothing marks, from a broken stack.
#pragma once

#include "resolve/unwind/step.h"

// After a step by @rule (or with none) has failed: whether the trace is complete after all.
bool stack_start_accept(struct walk *walk, const struct rule *rule);
