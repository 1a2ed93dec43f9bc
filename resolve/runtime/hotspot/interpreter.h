// The interpreter's generated code on x86-64, and the frames that it makes.
#pragma once

#include "resolve/runtime/hotspot/blobs.h"
#include "resolve/runtime/hotspot/position.h"

// Whether a Java method can return to @pc, which is in the interpreter.
bool interpreter_is_return(struct jvm *jvm, uint64_t pc);

// The caller of a frame that is wholly built.
bool interpreter_unwind_built(struct stack_reader *stack, struct position frame,
			      struct position *ret);

// Name @frame, the newest of @step, and find its caller, also while it is being built or removed.
bool interpreter_step(struct jvm *jvm, struct runtime_step *step, struct position frame,
		      struct position *ret);

void interpreter_forget(struct jvm *jvm);
