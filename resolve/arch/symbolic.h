// What an instruction does to registers and stack slots, in terms of their values at some start.
#pragma once

#include "resolve/arch/arch.h"

// The base of addresses in a realigned frame, whose distance from any register is not constant.
#define BASE_ALIGNED REG_COUNT

// A value: unknown, a base plus @offset, or a load from there plus @addend.
struct symbolic {
	uint8_t kind; // RECIPE_UNKNOWN, RECIPE_REG_PLUS or RECIPE_AT_REG.
	uint8_t base; // A register's starting value, or BASE_ALIGNED.
	int16_t addend;
	int32_t offset;
};

// It has no padding, so that two can be compared as bytes.
struct flow_state {
	struct symbolic regs[REG_COUNT];
	struct symbolic slots[REG_COUNT]; // Where each register's starting value has been stored.

	// BASE_ALIGNED is @unaligned, rounded down to a multiple of @alignment.
	struct symbolic unaligned;
	uint32_t alignment;
	// An address from before the realignment, and the slot of the realigned frame that has it.
	struct symbolic old_sp, old_sp_slot;
	uint16_t works_above_aligned; // The stack pointer was raised again, into the aligned block.

	uint16_t calls; // The most on any path to here. It stops counting at a few.
	struct symbolic sp_at_call; // The highest at any call on the way here.
};

enum flow_kind {
	FLOW_STOP, // Undecodable, or a trap.
	FLOW_NEXT,
	FLOW_PADDING,
	FLOW_CALL,
	FLOW_BRANCH, // To the target or onwards.
	FLOW_JUMP,
	FLOW_COMPUTED_JUMP, // A switch or a tail call.
	FLOW_RETURN,
	FLOW_MAYBE_RETURN,
};

struct flow_step {
	enum flow_kind kind;
	unsigned length; // 0 if it is undecodable.
	uint64_t target;
};

static inline bool symbolic_known(struct symbolic value)
{
	return value.kind != RECIPE_UNKNOWN;
}

static inline bool symbolic_equal(struct symbolic a, struct symbolic b)
{
	return a.kind == b.kind && a.base == b.base && a.addend == b.addend && a.offset == b.offset;
}

// The value that @reg had at the start.
static inline struct symbolic symbolic_start(unsigned reg)
{
	return (struct symbolic){ .kind = RECIPE_REG_PLUS, .base = (uint8_t)reg };
}

static inline bool symbolic_is_offset_from(struct symbolic value, unsigned base)
{
	return value.kind == RECIPE_REG_PLUS && value.base == base;
}

// The register that carries the return address. Where a call pushes it, a spare index stands in.
static inline uint8_t flow_return_register(const struct arch *arch)
{
	return arch->lr == REG_NONE ? REG_COUNT - 1 : arch->lr;
}

struct symbolic symbolic_plus(struct symbolic value, int64_t offset);

struct symbolic flow_load(const struct flow_state *state, struct symbolic address);
void flow_store(const struct arch *arch, struct flow_state *state, struct symbolic address,
		struct symbolic value);

// Set @target to @value & @mask.
void flow_mask(const struct arch *arch, struct flow_state *state, struct symbolic *target,
	       struct symbolic value, int64_t mask);

void flow_call(const struct arch *arch, struct flow_state *state);

// Whether the stack pointer is higher than at any call on the way here.
bool flow_is_above_calls(const struct arch *arch, const struct flow_state *state);

// Where two paths meet, keep only what holds on both.
void flow_merge(struct flow_state *into, const struct flow_state *other);
