#include "resolve/arch/frame_layout.h"

#include "resolve/base/containers.h"

static const struct recipe unknown;

static struct recipe recipe_from(enum recipe_kind kind, unsigned reg, int64_t offset)
{
	if (offset != (int32_t)offset)
		return unknown;
	return (struct recipe){ .kind = (uint8_t)kind,
				.source = (uint8_t)reg,
				.offset = (int32_t)offset };
}

// @value as a register plus an offset, or (by @kind) what is stored there. Tries @first first.
static struct recipe express(const struct arch *arch, const struct flow_state *state,
			     enum recipe_kind kind, struct symbolic value, unsigned first)
{
	for (unsigned i = 0; value.kind == RECIPE_REG_PLUS && i < 2 + REG_COUNT; i++) {
		unsigned reg = i == 0 ? first : i == 1 ? arch->sp : i - 2;
		if (symbolic_is_offset_from(state->regs[reg], value.base))
			return recipe_from(kind, reg,
					   (int64_t)value.offset - state->regs[reg].offset);
	}
	return unknown;
}

// Where the value that @reg had at the entry is now.
static struct recipe locate(const struct arch *arch, const struct flow_state *state, unsigned reg)
{
	struct symbolic slot = state->slots[reg];
	struct symbolic sp = state->regs[arch->sp];
	if (symbolic_equal(state->regs[reg], symbolic_start(reg)))
		return recipe_from(RECIPE_REG_PLUS, reg, 0);
	struct recipe holder = express(arch, state, RECIPE_REG_PLUS, symbolic_start(reg), reg);
	bool popped = symbolic_is_offset_from(sp, slot.base) && slot.offset < sp.offset;
	if (!symbolic_known(slot) || (popped && holder.kind != RECIPE_UNKNOWN))
		return holder;
	if (slot.base == arch->sp)
		return recipe_from(RECIPE_AT_CFA, 0, (int64_t)slot.offset - arch_call_pushes(arch));
	return express(arch, state, RECIPE_AT_REG, slot, arch->sp);
}

static void add_saved(struct frame_layout *layout, unsigned reg, struct recipe recipe)
{
	if (recipe.kind == RECIPE_REG_PLUS && recipe.source == reg && !recipe.offset)
		return;
	recipe.target = (uint8_t)reg;
	if (recipe.kind == RECIPE_UNKNOWN)
		layout->rule.lost |= REG_BIT(reg);
	else
		layout->saved[layout->rule.saved_count++] = recipe;
}

// A function that realigns its stack, and has no register to spare, stores the old pointer.
static void find_stored_cfa(const struct arch *arch, const struct flow_state *state,
			    struct rule *rule)
{
	struct symbolic slot = state->old_sp_slot;
	if (!symbolic_known(state->old_sp) || !symbolic_known(slot))
		return;
	int32_t pushed = arch_call_pushes(arch);
	rule->stored.addend = pushed - state->old_sp.offset;
	rule->cfa = express(arch, state, RECIPE_STORED, slot, arch->sp);
	if (rule->cfa.kind != RECIPE_UNKNOWN || !state->works_above_aligned || slot.offset < 0 ||
	    (uint32_t)slot.offset >= state->alignment ||
	    !symbolic_is_offset_from(state->unaligned, arch->sp))
		return;
	// OpenSSL's SHA-2 moves its stack pointer in a loop, but within the block that it aligned.
	rule->cfa = recipe_from(RECIPE_STORED, arch->sp, slot.offset);
	rule->stored.alignment = state->alignment;
	rule->stored.depth = pushed - state->unaligned.offset;
}

static void clear(struct frame_layout *layout)
{
	memset(layout, 0, sizeof(*layout));
	layout->rule.via = VIA_CODE;
}

bool frame_layout_from_entry(const struct arch *arch, const struct flow_state *state,
			     struct frame_layout *ret)
{
	clear(ret);
	struct rule *rule = &ret->rule;
	struct symbolic cfa = symbolic_plus(symbolic_start(arch->sp), arch_call_pushes(arch));
	// The frame pointer comes first, since it does not mind callees that pop their arguments.
	rule->cfa = express(arch, state, RECIPE_REG_PLUS, cfa, arch->fp);
	struct symbolic sp = state->regs[arch->sp];
	if (symbolic_is_offset_from(sp, arch->sp))
		ret->cfa_from_sp = express(arch, state, RECIPE_REG_PLUS, cfa, arch->sp);
	if (rule->cfa.kind == RECIPE_UNKNOWN)
		find_stored_cfa(arch, state, rule);
	if (rule->cfa.kind == RECIPE_STORED && rule->cfa.source == arch->sp)
		ret->cfa_from_sp = rule->cfa;
	ret->on_entry_stack = symbolic_is_offset_from(
		symbolic_is_offset_from(sp, BASE_ALIGNED) ? state->unaligned : sp, arch->sp);
	rule->return_address = locate(arch, state, flow_return_register(arch));
	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		if (arch->preserved & REG_BIT(reg))
			add_saved(ret, reg, locate(arch, state, reg));
	}
	return rule->cfa.kind != RECIPE_UNKNOWN && rule->return_address.kind != RECIPE_UNKNOWN;
}

static struct recipe recipe_for(struct symbolic value)
{
	return value.base == BASE_ALIGNED || value.addend
		       ? unknown
		       : recipe_from(value.kind, value.base, value.offset);
}

bool frame_layout_from_return(const struct arch *arch, const struct flow_state *state,
			      struct frame_layout *ret)
{
	clear(ret);
	struct rule *rule = &ret->rule;
	int32_t pushed = arch_call_pushes(arch);
	struct symbolic sp = state->regs[arch->sp];
	struct symbolic cfa = symbolic_plus(sp, pushed);
	rule->stored.addend = cfa.addend;
	rule->cfa = cfa.kind == RECIPE_AT_REG ? recipe_from(RECIPE_STORED, cfa.base, cfa.offset)
					      : recipe_for(cfa);
	rule->return_address = recipe_for(pushed ? flow_load(state, sp) : state->regs[arch->lr]);
	if (pushed && rule->return_address.kind == RECIPE_UNKNOWN)
		rule->return_address = recipe_from(RECIPE_AT_CFA, 0, -pushed);
	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		if (arch->preserved & REG_BIT(reg))
			add_saved(ret, reg, recipe_for(state->regs[reg]));
	}
	return rule->cfa.kind != RECIPE_UNKNOWN && rule->return_address.kind != RECIPE_UNKNOWN;
}

static uint64_t register_read_by(const struct recipe *recipe)
{
	return recipe->kind == RECIPE_AT_CFA ? 0 : REG_BIT(recipe->source);
}

bool frame_layout_survives(const struct arch *arch, const struct frame_layout *layout,
			   const struct flow_state *state)
{
	const struct rule *rule = &layout->rule;
	uint64_t read = register_read_by(&rule->cfa) | register_read_by(&rule->return_address);
	uint64_t kept = arch->preserved & ~rule->lost;
	for (unsigned i = 0; i < rule->saved_count; i++) {
		read |= register_read_by(&layout->saved[i]);
		kept &= ~REG_BIT(layout->saved[i].target);
	}
	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		if ((read | kept) & REG_BIT(reg) &&
		    !symbolic_equal(state->regs[reg], symbolic_start(reg)))
			return false;
	}
	return true;
}
