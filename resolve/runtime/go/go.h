// Go's goroutines. Its threads need no runtime, since its frames are native.
#pragma once

#include "resolve/runtime/runtime.h"

extern const struct runtime_type runtime_go;
