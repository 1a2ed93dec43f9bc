// Gives the native frames of a trace their arguments and local variables.
#pragma once

#include "resolve/namer.h"
#include "resolve/unwind/trace.h"

// Call it on the thread that uses @namer, once that has named the frames. A trace that was made
// without --locals is left as it is. False if @deadline cut the work short.
bool locals_read(const struct trace *trace, struct namer *namer, int64_t deadline);
