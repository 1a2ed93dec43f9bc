// CPython, as a runtime.
#pragma once

#include "resolve/runtime/runtime.h"

extern const struct runtime_type runtime_python;
