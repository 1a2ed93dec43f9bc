// V8's builtins: the interpreter and its helpers, which are compiled into the file without any CFI.
#pragma once

#include "resolve/runtime/v8/engine.h"

// False if the runtime's module has none.
bool v8_builtins_find(struct v8 *v8);

// The address in the file of @frame's pc, if that is in the builtins or a copy of them; else 0.
struct link_addr v8_builtins_locate(struct v8 *v8, const struct frame *frame);
