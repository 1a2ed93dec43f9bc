// Registers, and the compact rule that turns one frame's registers into its caller's.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Registers are indexed by DWARF number, except for PowerPC's link register.
#define REG_GENERAL_COUNT 32
#define REG_PPC_LR REG_GENERAL_COUNT
#define REG_COUNT 33
#define REG_NONE 63 // Never known.
#define REG_BIT(index) (UINT64_C(1) << (index))
#define REG_SPAN(first, last) ((REG_BIT(last) << 1) - REG_BIT(first))

struct regs {
	uint64_t pc;
	uint64_t known; // A REG_BIT for each valid entry of @value.
	uint64_t value[REG_COUNT];
};

static inline bool regs_known(const struct regs *regs, unsigned index)
{
	return regs->known & REG_BIT(index);
}

static inline void regs_set(struct regs *regs, unsigned index, uint64_t value)
{
	if (index < REG_COUNT) {
		regs->value[index] = value;
		regs->known |= REG_BIT(index);
	}
}

// The CFA (canonical frame address) is the stack pointer's value in the caller.
enum recipe_kind {
	RECIPE_UNKNOWN,
	RECIPE_REG_PLUS, // source + offset
	RECIPE_AT_REG, // Loaded from source + offset.
	RECIPE_CFA_PLUS,
	RECIPE_AT_CFA,
	RECIPE_EXPRESSION,
	RECIPE_STORED, // Only for a CFA: loaded from source + offset, as struct stored_cfa says.
};

// How to recover one value of the caller.
struct recipe {
	uint8_t kind;
	uint8_t target; // The register to restore, for those in a rule's @saved.
	uint8_t source;
	int32_t offset;
	const struct expression *expression;
};

// How a frame was found. Everything after VIA_CFI is a checked guess, and is marked in the output.
enum frame_via {
	VIA_REGISTERS,
	VIA_LAYOUT, // By a runtime's own layout of the frames of its generated code.
	VIA_CFI,
	VIA_CODE, // By reading the callee's instructions.
	VIA_FRAME_POINTER,
	VIA_UNKNOWN, // The frame is there, but its address was in a register that we lack.
	VIA_KERNEL, // The kernel unwound it.
	VIA_RUNTIME, // From the records of an interpreter. It has no pc.
	VIA_TAIL_CALL, // It has left the stack, and is known from the code of its caller.
};

// How to get the CFA from the copy of the old stack pointer that a realigned frame holds.
struct stored_cfa {
	int32_t addend;
	// Unless this is 0, the source register is first rounded down to a multiple of it. The copy
	// counts only if the CFA less @depth, rounded down alike, leads back to that address.
	uint32_t alignment;
	int32_t depth;
};

// Frames that the walker must treat specially to find their callers.
enum frame_role {
	ROLE_PLAIN,
	ROLE_ENTERS_HANDLER, // The exception unwinder is overwriting its own return address.
	ROLE_GO_SCHEDULER, // The thread has left its goroutine, and may have taken another.
	ROLE_GO_SUSPENDED, // Where a goroutine appears to be while its thread is on the system
			   // stack.
	// These three have switched stacks, or are about to switch back.
	ROLE_GO_SYSTEM_STACK,
	ROLE_GO_MORE_STACK,
	ROLE_GO_CALLBACK,
};

struct rule {
	enum frame_via via;
	uint8_t role;
	bool outermost;
	bool signal_frame; // The caller was interrupted: its pc is no return address.
	bool jumps_back; // No call led here, so the caller's pc is exact: a stub, or a Go panic.
	bool loses_sp; // The caller's stack pointer is not the CFA, but at or above it.
	uint64_t lost; // Registers whose values in the caller are not known, unless in @saved.
	struct recipe cfa;
	struct recipe return_address;
	unsigned saved_count;
	const struct recipe *saved;
	struct stored_cfa stored;
	struct recipe goroutine; // Where Go has switched stacks: the running goroutine, or g0.
};

// F(0), F(1), ..., F(31)
#define EACH_OF_8(F, n)                                                                            \
	F((n) + 0), F((n) + 1), F((n) + 2), F((n) + 3), F((n) + 4), F((n) + 5), F((n) + 6),        \
		F((n) + 7)
#define EACH_OF_32(F) EACH_OF_8(F, 0), EACH_OF_8(F, 8), EACH_OF_8(F, 16), EACH_OF_8(F, 24)
#define ITSELF(n) n

#define SAVED_AT_CFA(reg, at)                                                                      \
	{                                                                                          \
		.kind = RECIPE_AT_CFA, .target = (reg), .offset = (at)                             \
	}
#define SAVED_AT_REG(reg, base, at)                                                                \
	{                                                                                          \
		.kind = RECIPE_AT_REG, .target = (reg), .source = (base), .offset = (at)           \
	}
