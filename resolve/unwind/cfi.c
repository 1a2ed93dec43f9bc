#include "resolve/unwind/cfi.h"

#include <dwarf.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

static struct recipe offset_recipe(enum recipe_kind kind, uint8_t source, Dwarf_Word offset)
{
	if ((int64_t)offset != (int32_t)offset)
		return (struct recipe){ 0 };
	return (struct recipe){ .kind = (uint8_t)kind,
				.source = source,
				.offset = (int32_t)offset };
}

static struct recipe expression_recipe(struct rule_draft *draft, const Dwarf_Op *ops, size_t count,
				       bool is_address)
{
	struct expression *expression = &draft->expressions[draft->expression_count++];
	*expression = (struct expression){ ops, count, is_address };
	return (struct recipe){ .kind = RECIPE_EXPRESSION, .expression = expression };
}

static struct recipe cfa_recipe(const struct arch *arch, Dwarf_Frame *frame,
				struct rule_draft *draft)
{
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) < 0 || !count)
		return (struct recipe){ 0 };
	if (count == 1 && ops[0].atom == DW_OP_bregx)
		return offset_recipe(RECIPE_REG_PLUS, arch_register(arch, ops[0].number),
				     ops[0].number2);
	return expression_recipe(draft, ops, count, false);
}

enum column_state {
	COLUMN_UNDEFINED,
	COLUMN_UNCHANGED,
	COLUMN_RECOVERED
};

static enum column_state read_column(const struct arch *arch, Dwarf_Frame *frame, int column,
				     struct rule_draft *draft, struct recipe *ret)
{
	Dwarf_Op simple[3];
	Dwarf_Op *ops;
	size_t count;
	*ret = (struct recipe){ 0 };
	if (dwarf_frame_register(frame, column, simple, &ops, &count) < 0)
		return COLUMN_RECOVERED;
	if (!count)
		return ops ? COLUMN_UNDEFINED : COLUMN_UNCHANGED;
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	if (ops != simple)
		*ret = expression_recipe(draft, ops, count, !is_value);
	else if (ops[0].atom == DW_OP_regx)
		*ret = offset_recipe(RECIPE_REG_PLUS, arch_register(arch, ops[0].number), 0);
	else
		*ret = offset_recipe(is_value ? RECIPE_CFA_PLUS : RECIPE_AT_CFA, 0,
				     count > 1 && ops[1].atom == DW_OP_plus_uconst ? ops[1].number
										   : 0);
	return COLUMN_RECOVERED;
}

static void read_saved_registers(const struct arch *arch, Dwarf_Frame *frame,
				 struct rule_draft *draft)
{
	struct rule *rule = &draft->rule;
	for (uint8_t reg = 0; reg < arch->regset.count; reg++) {
		if (!rule->signal_frame && reg != arch->sp && !(arch->preserved & REG_BIT(reg)))
			continue;
		// libdw reports a register that the CFI omits as undefined, but the ABI preserves
		// it.
		struct recipe *recipe = &draft->saved[rule->saved_count];
		if (read_column(arch, frame, reg == arch->lr ? arch->dwarf_lr : reg, draft,
				recipe) != COLUMN_RECOVERED)
			continue;
		recipe->target = reg;
		bool implied =
			reg == arch->sp && recipe->kind == RECIPE_CFA_PLUS && !recipe->offset;
		rule->saved_count += !implied;
	}
}

static bool saves_all(Dwarf_Frame *frame, uint64_t regs)
{
	for (; regs; regs &= regs - 1) {
		Dwarf_Op simple[3];
		Dwarf_Op *ops;
		size_t count;
		if (dwarf_frame_register(frame, __builtin_ctzll(regs), simple, &ops, &count) < 0 ||
		    !count)
			return false;
	}
	return true;
}

// Old glibcs wait for locks in stubs whose CFI computes from the pc where they jump back to.
static bool is_computed_from_pc(const struct arch *arch, const struct recipe *recipe)
{
	const struct expression *expression = recipe->expression;
	if (!expression || expression->is_address || arch->pc == REG_NONE)
		return false;
	for (size_t i = 0; i < expression->count; i++) {
		if (expression->ops[i].atom == DW_OP_breg0 + arch->pc)
			return true;
	}
	return false;
}

// Whether @recipe needs a register that no capture has, such as the size of Arm's SVE vectors.
static bool needs_special_register(const struct arch *arch, const struct recipe *recipe)
{
	for (size_t i = 0; recipe->expression && i < recipe->expression->count; i++) {
		const Dwarf_Op *op = &recipe->expression->ops[i];
		if (op->atom == DW_OP_bregx && arch_register(arch, op->number) == REG_NONE)
			return true;
	}
	return false;
}

static void forget_if_from_cfa(const struct arch *arch, struct recipe *recipe)
{
	// libdw starts each expression by pushing the CFA, even one that only uses the stack
	// pointer.
	const struct expression *expression = recipe->expression;
	bool from_sp = expression && expression->count == 2 &&
		       expression->ops[1].atom == DW_OP_breg0 + arch->sp;
	if (!from_sp && recipe->kind != RECIPE_REG_PLUS)
		*recipe = (struct recipe){ .target = recipe->target };
}

// gcc locates such a frame's saved registers from the stack pointer, so its caller can be found
// without the CFA.
static void make_independent_of_cfa(const struct arch *arch, struct rule_draft *draft)
{
	struct rule *rule = &draft->rule;
	rule->cfa = offset_recipe(RECIPE_REG_PLUS, arch->sp, arch->word_size);
	rule->loses_sp = true;
	forget_if_from_cfa(arch, &rule->return_address);
	for (unsigned i = 0; i < rule->saved_count; i++)
		forget_if_from_cfa(arch, &draft->saved[i]);
}

bool cfi_find_rule(const struct arch *arch, Dwarf_CFI *cfi, uint64_t address,
		   struct rule_draft *ret)
{
	SCOPED(free_pointer) Dwarf_Frame *frame = NULL;
	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return false;
	struct rule *rule = &ret->rule;
	*rule = (struct rule){ .via = VIA_CFI, .saved = ret->saved };
	ret->expression_count = 0;
	int column = dwarf_frame_info(frame, NULL, NULL, &rule->signal_frame);
	rule->cfa = cfa_recipe(arch, frame, ret);
	enum column_state state = read_column(arch, frame, column, ret, &rule->return_address);
	// libdw has no default for the column that gcc gives PowerPC's LR in .debug_frame.
	if (state == COLUMN_UNDEFINED && arch->lr != REG_NONE && column != arch->dwarf_lr)
		state = COLUMN_UNCHANGED;
	rule->outermost = state == COLUMN_UNDEFINED;
	if (state == COLUMN_UNCHANGED)
		rule->return_address = offset_recipe(RECIPE_REG_PLUS, arch->lr, 0);
	rule->jumps_back = is_computed_from_pc(arch, &rule->return_address);
	read_saved_registers(arch, frame, ret);
	ret->saves_exception_regs = !rule->signal_frame && saves_all(frame, arch->exceptions.regs);
	if (needs_special_register(arch, &rule->cfa))
		make_independent_of_cfa(arch, ret);
	return rule->outermost || rule->cfa.kind != RECIPE_UNKNOWN;
}

void rule_draft_from_layout(struct rule_draft *draft, const struct frame_layout *layout,
			    bool from_sp)
{
	draft->rule = layout->rule;
	draft->expression_count = 0;
	memcpy(draft->saved, layout->saved, sizeof(layout->saved));
	if (from_sp && layout->cfa_from_sp.kind != RECIPE_UNKNOWN)
		draft->rule.cfa = layout->cfa_from_sp;
}

size_t rule_draft_size(const struct rule_draft *draft)
{
	return sizeof(struct rule) + draft->rule.saved_count * sizeof(struct recipe) +
	       draft->expression_count * sizeof(struct expression);
}

struct rule *rule_draft_finish(const struct rule_draft *draft, void *memory)
{
	size_t saved_size = draft->rule.saved_count * sizeof(struct recipe);
	size_t expressions_size = draft->expression_count * sizeof(struct expression);
	struct rule *rule = memory;
	struct recipe *saved = memcpy(rule + 1, draft->saved, saved_size);
	struct expression *expressions =
		memcpy(saved + draft->rule.saved_count, draft->expressions, expressions_size);
	*rule = draft->rule;
	rule->saved = saved;
	for (unsigned i = 0; i < rule->saved_count + 2; i++) {
		struct recipe *recipe = i == 0	 ? &rule->cfa
					: i == 1 ? &rule->return_address
						 : &saved[i - 2];
		if (recipe->expression)
			recipe->expression =
				expressions + (recipe->expression - draft->expressions);
	}
	return rule;
}
