// JavaScript in Node.js, whose engine is V8.
#pragma once

#include "resolve/runtime/runtime.h"

extern const struct runtime_type runtime_v8;
