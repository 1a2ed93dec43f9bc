// Follows a Go thread between its goroutine's stack and its system stack.
#pragma once

#include "resolve/unwind/step.h"

// As walk_step(), for a rule whose role is to switch stacks.
bool go_stacks_step(struct walk *walk, const struct rule *rule);
