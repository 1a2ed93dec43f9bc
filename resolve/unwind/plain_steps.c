#include "resolve/unwind/plain_steps.h"

#include "resolve/base/containers.h"

#define WORD 8

static bool is_plain(const struct rule *rule)
{
	return rule && rule->via == VIA_CFI && rule->role == ROLE_PLAIN && !rule->outermost &&
	       !rule->signal_frame && !rule->jumps_back && !rule->loses_sp &&
	       rule->cfa.kind == RECIPE_REG_PLUS;
}

// NULL unless @recipe names a word of @copy.
static const uint8_t *find_slot(const struct stack_range *copy, const struct recipe *recipe,
				uint64_t cfa)
{
	uint64_t address = cfa + (uint64_t)(int64_t)recipe->offset;
	return recipe->kind == RECIPE_AT_CFA && stack_range_holds(copy, address, WORD)
		       ? copy->bytes.data + (address - copy->start)
		       : NULL;
}

// NULL unless @pc has been met before, as an ordinary return address.
static const struct location *find_caller(const struct walk_request *request, uint64_t pc)
{
	const struct location *at = space_locate(request->space, (struct live_addr){ pc - 1 });
	const struct site_rules *rules = at->site && at->site->image ? at->site->rules : NULL;
	bool is_ordinary =
		rules && rules->can_be_returned_to && !(rules->rule && rules->rule->signal_frame);
	return is_ordinary && at->since <= request->capture->time ? at : NULL;
}

static bool take_step(struct walk *walk, const struct stack_range *copy, uint64_t pc_mask)
{
	const struct rule *rule = walk->rules.rule;
	const struct arch *arch = walk->arch;
	struct regs *regs = &walk->regs;
	if (!is_plain(rule) || !regs_known(regs, rule->cfa.source))
		return false;
	uint64_t cfa = regs->value[rule->cfa.source] + (uint64_t)(int64_t)rule->cfa.offset;
	const uint8_t *return_slot = find_slot(copy, &rule->return_address, cfa);
	if (cfa <= regs->value[arch->sp] || !return_slot)
		return false;
	const uint8_t *slots[REG_COUNT];
	unsigned count = rule->saved_count;
	for (unsigned i = 0; i < count; i++) {
		if (!(slots[i] = find_slot(copy, &rule->saved[i], cfa)))
			return false;
	}
	uint64_t pc = load_uint(return_slot, WORD, HOST_BIG_ENDIAN) & pc_mask;
	const struct location *at = pc ? find_caller(walk->request, pc) : NULL;
	if (!at)
		return false;

	arrlast(walk->trace->frames).cfa = cfa;
	*arraddnptr(walk->trace->frames, 1) =
		(struct frame){ { pc }, at->site, at->module, .via = VIA_CFI };
	walk->rules.rule = at->site->rules->rule;
	walk->callee_frameless = false;
	regs->pc = pc;
	regs->known &= ~(rule->lost | REG_BIT(arch->lr));
	regs_set(regs, arch->sp, cfa);
	for (unsigned i = 0; i < count; i++)
		regs_set(regs, rule->saved[i].target, load_uint(slots[i], WORD, HOST_BIG_ENDIAN));
	return true;
}

void plain_steps_take(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	if (arch->word_size != WORD || arch->big_endian != HOST_BIG_ENDIAN)
		return;
	uint64_t pc_mask = arch->signs_return_addresses ? space_address_mask(walk->request->space)
							: UINT64_MAX;
	const struct stack_range copy = walk->stack.recent;
	for (size_t depth = arrlenu(walk->trace->frames);
	     depth < walk->request->max_frames && take_step(walk, &copy, pc_mask); depth++)
		;
}
