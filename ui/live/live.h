// The live view, from attaching to the closing line.
#pragma once

#include "ui/commands/session.h"

// Returns the exit status.
int live_run(const struct options *options, const struct inheritance *inheritance);
