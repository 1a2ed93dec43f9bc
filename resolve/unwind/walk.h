// Walks a capture from frame to frame. A warm step allocates nothing and calls no library.
#pragma once

#include "resolve/unwind/step.h"

void walk_by_rules(const struct walk_request *request, struct trace *ret);
