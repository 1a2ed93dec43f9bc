#include "resolve/arch/symbolic.h"

#include "resolve/base/containers.h"

#define MAX_FRAME_SIZE (1 << 30)
#define MAX_COUNTED_CALLS 2

static const struct symbolic unknown;

struct symbolic symbolic_plus(struct symbolic value, int64_t offset)
{
	if (offset > MAX_FRAME_SIZE || offset < -MAX_FRAME_SIZE)
		return unknown;
	if (value.kind == RECIPE_REG_PLUS && llabs(value.offset + offset) <= MAX_FRAME_SIZE)
		value.offset += (int32_t)offset;
	else if (value.kind == RECIPE_AT_REG && llabs(value.addend + offset) <= INT16_MAX)
		value.addend = (int16_t)(value.addend + offset);
	else
		return unknown;
	return value;
}

struct symbolic flow_load(const struct flow_state *state, struct symbolic address)
{
	if (address.kind != RECIPE_REG_PLUS)
		return unknown;
	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		if (symbolic_equal(address, state->slots[reg]))
			return symbolic_start(reg);
	}
	if (symbolic_equal(address, state->old_sp_slot))
		return state->old_sp;
	address.kind = RECIPE_AT_REG;
	return address.base == BASE_ALIGNED ? unknown : address;
}

void flow_store(const struct arch *arch, struct flow_state *state, struct symbolic address,
		struct symbolic value)
{
	if (address.kind != RECIPE_REG_PLUS)
		return;
	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		if (symbolic_equal(address, state->slots[reg]))
			state->slots[reg] = unknown;
	}
	if (symbolic_equal(address, state->old_sp_slot))
		state->old_sp_slot = state->old_sp = unknown;
	if (value.kind != RECIPE_REG_PLUS || value.base == BASE_ALIGNED)
		return;
	// The first copy of a value is the one that saves it. Later ones are working copies.
	if (value.base != arch->sp) {
		if (!value.offset && !symbolic_known(state->slots[value.base]))
			state->slots[value.base] = address;
	} else if (address.base == BASE_ALIGNED && !symbolic_known(state->old_sp_slot)) {
		struct symbolic sp = state->regs[arch->sp];
		state->old_sp = value;
		state->old_sp_slot = address;
		state->works_above_aligned =
			symbolic_is_offset_from(sp, BASE_ALIGNED) && sp.offset > 0;
	}
}

static void forget_if_aligned(struct symbolic *value)
{
	if (value->base == BASE_ALIGNED)
		*value = unknown;
}

void flow_mask(const struct arch *arch, struct flow_state *state, struct symbolic *target,
	       struct symbolic value, int64_t mask)
{
	struct symbolic *sp = &state->regs[arch->sp];
	bool aligns = mask < -1 && mask >= -MAX_FRAME_SIZE && powerof2(-mask);
	// There is one such base. An aligned pointer to a local must not take it from the frame.
	bool is_frame = target == sp || (symbolic_is_offset_from(value, arch->sp) &&
					 symbolic_is_offset_from(*sp, arch->sp));
	*target = unknown;
	if (!aligns || !is_frame)
		return;
	state->unaligned = value;
	state->alignment = (uint32_t)-mask;
	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		forget_if_aligned(&state->regs[reg]);
		forget_if_aligned(&state->slots[reg]);
	}
	forget_if_aligned(&state->unaligned);
	forget_if_aligned(&state->sp_at_call);
	state->old_sp_slot = state->old_sp = unknown;
	*target = symbolic_start(BASE_ALIGNED);
}

bool flow_is_above_calls(const struct arch *arch, const struct flow_state *state)
{
	struct symbolic sp = state->regs[arch->sp];
	struct symbolic at_call = state->sp_at_call;
	return symbolic_known(sp) &&
	       (sp.kind != at_call.kind || sp.base != at_call.base ||
		(int64_t)sp.offset + sp.addend > (int64_t)at_call.offset + at_call.addend);
}

void flow_call(const struct arch *arch, struct flow_state *state)
{
	if (flow_is_above_calls(arch, state))
		state->sp_at_call = state->regs[arch->sp];
	if (state->calls < MAX_COUNTED_CALLS)
		state->calls++;
	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		if (reg != arch->sp && !(arch->preserved & REG_BIT(reg)))
			state->regs[reg] = unknown;
	}
}

static void merge(struct symbolic *into, struct symbolic other)
{
	if (!symbolic_equal(*into, other))
		*into = unknown;
}

void flow_merge(struct flow_state *into, const struct flow_state *other)
{
	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		merge(&into->regs[reg], other->regs[reg]);
		merge(&into->slots[reg], other->slots[reg]);
	}
	merge(&into->unaligned, into->alignment == other->alignment ? other->unaligned : unknown);
	merge(&into->old_sp, other->old_sp);
	merge(&into->old_sp_slot, other->old_sp_slot);
	into->works_above_aligned &= other->works_above_aligned;
	into->calls = MAX(into->calls, other->calls);
}
