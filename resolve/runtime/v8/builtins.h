/*
 * V8's builtins: the interpreter and its helpers, which are compiled into the file without any CFI.
 * An isolate may map them again beside its generated code, or else copy them there.
 */
#pragma once

#include "resolve/runtime/v8/engine.h"

// False if the runtime's module has none.
bool v8_builtins_find(struct v8 *v8);

// The address in the file of @frame's pc, if that is in the builtins or a known copy; else 0.
struct link_addr v8_builtins_locate(struct v8 *v8, const struct frame *frame);

// Whether the anonymous code at @pc is a copy, which is then known. This is slow.
bool v8_builtins_seek_copy(struct v8 *v8, uint64_t pc);
