// The C++ exception that a thread has called std::terminate() for. Nothing of the target's is run.
#pragma once

#include "resolve/runtime/memory.h"
#include "resolve/unwind/trace.h"
#include "sampler/dump/crash.h"

// Set the exception of @crash, if there is one; and @with_message, that of the standard classes.
void cxx_exception_find(struct memory *memory, const struct trace *trace, bool with_message,
			struct strings *pool, struct crash *crash);
