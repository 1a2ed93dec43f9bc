// What the x86-64 instructions around a pc say of its frame.
#pragma once

#include "resolve/runtime/hotspot/blobs.h"
#include "resolve/runtime/hotspot/position.h"

enum frame_stage {
	STAGE_NONE, // Only the return address is on the stack.
	STAGE_FP_PUSHED, // That, and the caller's frame pointer.
	STAGE_FP_UNSAVED, // The frame has its size, and the frame pointer is still the caller's.
	STAGE_BUILT,
};

// The address of @pattern in @code, which starts at @start; or 0.
uint64_t code_find(struct bytes code, uint64_t start, const char *pattern, size_t length);
#define CODE_FIND(code, start, pattern) code_find(code, start, pattern, sizeof(pattern) - 1)

// Of an nmethod that was interrupted at @frame.
enum frame_stage instruction_stage(struct jvm *jvm, const struct blob *blob, struct position frame);

bool instruction_is_safepoint(struct jvm *jvm, uint64_t pc);

// Whether the instruction before @pc is a call; and whether it is one into @blob.
bool instruction_was_call(struct jvm *jvm, uint64_t pc);
bool instruction_called(struct jvm *jvm, uint64_t pc, const struct blob *blob);

// Whether an adapter has put its caller's stack pointer in r13 by the time that it gets to @pc.
bool instructions_saved_sp(struct jvm *jvm, const struct blob *blob, uint64_t pc);

// The caller, by following the code to its return. That is slow the first time at each pc.
bool instructions_unwind(struct jvm *jvm, struct blob *blob, struct stack_reader *stack,
			 struct position frame, bool exact, struct position *ret);
