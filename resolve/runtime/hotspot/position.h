// The three registers by which generated code is unwound on x86-64.
#pragma once

#include "resolve/runtime/hotspot/jvm.h"

#define STACK_ALIGNMENT 16 // Of a compiled frame's stack pointer.

// By their DWARF numbers.
enum {
	RAX = 0,
	RBX = 3,
	RBP = 6,
	RSP = 7,
	R13 = 13, // The interpreter's place in the bytecode; during a call, the caller's sp.
};

struct position {
	uint64_t pc, sp;
	uint64_t fp; // 0 if it is not known.
};

static inline uint64_t register_or_zero(const struct regs *regs, unsigned index)
{
	return regs_known(regs, index) ? regs->value[index] : 0;
}

// The caller of @frame, if its stack pointer was @sp and the call's return address is just below.
static inline bool position_returning(struct stack_reader *stack, struct position frame,
				      uint64_t sp, struct position *ret)
{
	*ret = (struct position){ 0, sp, frame.fp };
	return sp > frame.sp && stack_read(stack, sp - WORD, WORD, &ret->pc);
}

// The same, if the caller's frame pointer was pushed next.
static inline bool position_linked(struct stack_reader *stack, struct position frame, uint64_t sp,
				   struct position *ret)
{
	return sp >= frame.sp + 2 * WORD && position_returning(stack, frame, sp, ret) &&
	       stack_read(stack, sp - 2 * WORD, WORD, &ret->fp);
}

// Whether the frame pointer is near enough above the stack pointer to be the frame's own.
static inline bool position_has_fp(struct position frame)
{
	return frame.fp % WORD == 0 && frame.fp - frame.sp < UINT64_C(1) << 20;
}
