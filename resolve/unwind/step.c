#include "resolve/unwind/step.h"

#include "resolve/base/containers.h"
#include "resolve/unwind/expression.h"

#define MAX_STACK_SWITCHES 256
#define LOWEST_CODE 4096
#define MAX_POPPED_BYTES 128

// The caller's values under some rule, before they are accepted.
struct step {
	const struct rule *rule;
	uint64_t cfa, pc;
	uint64_t known; // A bit for each entry of @saved.
	uint64_t saved[REG_COUNT];
};

// Code that has no image, such as a JIT compiler's, is read from memory.
__attribute__((noinline)) static struct site_rules
rules_from_memory(const struct walk_request *request, uint64_t pc)
{
	const struct arch *arch = request->capture->arch;
	uint8_t around[TRAMPOLINE_WINDOW] = { 0 };
	size_t half = sizeof(around) / 2;
	bool readable =
		space_read(request->space, (struct live_addr){ pc - half }, around, sizeof(around));
	if (!readable)
		space_read(request->space, (struct live_addr){ pc }, around + half, half);
	const struct rule *trampoline = arch_match_trampoline(arch, around);
	// If the code cannot be read, assume that a call precedes the address.
	return (struct site_rules){ .rule = trampoline,
				    .can_be_returned_to =
					    trampoline || !readable ||
					    arch->ends_in_call(arch, around + half - CALL_BYTES) };
}

static bool is_trampoline(const struct site_rules *rules)
{
	return rules->rule && rules->rule->signal_frame;
}

static inline bool add_located(const struct walk_request *request, struct trace *trace,
			       const struct location *at, uint64_t pc, bool exact,
			       enum frame_via via)
{
	if (!at->site)
		return trace_fail(trace, END_NOT_CODE);
	if (at->since > request->capture->time)
		return trace_fail(trace, END_MAPS_CHANGED);
	if (arrlenu(trace->frames) >= request->max_frames)
		return trace_fail(trace, END_FRAME_LIMIT);
	arrput(trace->frames,
	       ((struct frame){ { pc }, at->site, at->module, via, exact, .cfa = 0 }));
	return true;
}

static inline bool add_frame(const struct walk_request *request, struct trace *trace, uint64_t pc,
			     bool exact, enum frame_via via, struct site_rules *rules)
{
	// A call that never returns may be its function's last instruction.
	const struct location *at = space_locate(request->space, (struct live_addr){ pc - !exact });
	if (at->site && at->site->image)
		*rules = *rule_cache_find(request->cache, at->site, exact);
	else
		*rules = rules_from_memory(request, pc);
	// Nothing calls a signal trampoline: the handler returns to its first instruction.
	if (!exact && is_trampoline(rules)) {
		at = space_locate(request->space, (struct live_addr){ pc });
		exact = true;
	}
	return add_located(request, trace, at, pc, exact, via);
}

bool walk_add_frame(const struct walk_request *request, struct trace *trace, uint64_t pc,
		    bool exact, enum frame_via via, struct site_rules *rules)
{
	return add_frame(request, trace, pc, exact, via, rules);
}

bool walk_add_deferred_frame(struct walk *walk, uint64_t pc, bool exact, enum frame_via via)
{
	const struct walk_request *request = walk->request;
	const struct location *at = space_locate(request->space, (struct live_addr){ pc - !exact });
	walk->rules = (struct site_rules){ 0 };
	walk->rules_deferred = at->site;
	return add_located(request, walk->trace, at, pc, exact, via);
}

void walk_find_deferred_rules(struct walk *walk)
{
	const struct frame *frame = &arrlast(walk->trace->frames);
	if (walk->rules_deferred)
		walk->rules = frame->site->image ? *rule_cache_find(walk->request->cache,
								    frame->site, frame->exact)
						 : rules_from_memory(walk->request, walk->regs.pc);
	walk->rules_deferred = false;
}

bool walk_add_wild_frame(struct walk *walk, uint64_t pc, enum frame_via via)
{
	const struct arch *arch = walk->arch;
	if (walk->trace->end != END_NOT_CODE)
		return false;
	int32_t pushed = arch_call_pushes(arch);
	walk->derived = (struct rule){
		.via = VIA_CODE,
		.cfa = { .kind = RECIPE_REG_PLUS, .source = arch->sp, .offset = pushed },
		.return_address = { .kind = pushed ? RECIPE_AT_CFA : RECIPE_REG_PLUS,
				    .source = arch->lr,
				    .offset = -pushed },
	};
	walk->rules = (struct site_rules){ .rule = &walk->derived };
	struct site *site = catalog_loose_site(walk->request->catalog, SITE_GENERATED, "[not code]",
					       NULL, (struct link_range){ 0 });
	arrput(walk->trace->frames, ((struct frame){ { pc }, site, NULL, via, true, .cfa = 0 }));
	return true;
}

static inline bool follow(struct walk *walk, const struct recipe *recipe, uint64_t cfa,
			  uint64_t *ret)
{
	uint64_t base = cfa;
	switch ((enum recipe_kind)recipe->kind) {
	case RECIPE_UNKNOWN:
	case RECIPE_STORED:
		return false;
	case RECIPE_EXPRESSION:
		return expression_evaluate(recipe->expression, &walk->regs, cfa, &walk->stack, ret);
	case RECIPE_REG_PLUS:
	case RECIPE_AT_REG:
		if (!regs_known(&walk->regs, recipe->source))
			return false;
		base = walk->regs.value[recipe->source];
		break;
	case RECIPE_CFA_PLUS:
	case RECIPE_AT_CFA:
		break;
	}
	*ret = arch_wrap(walk->arch, base + (uint64_t)(int64_t)recipe->offset);
	return recipe->kind == RECIPE_REG_PLUS || recipe->kind == RECIPE_CFA_PLUS ||
	       stack_read(&walk->stack, *ret, walk->arch->word_size, ret);
}

bool walk_follow(struct walk *walk, const struct recipe *recipe, uint64_t cfa, uint64_t *ret)
{
	walk->stack.failed = false;
	return follow(walk, recipe, cfa, ret);
}

bool walk_fail_for_lack(struct walk *walk)
{
	walk->trace->missing = walk->stack.missing;
	return trace_fail(walk->trace,
			  walk->stack.failed ? END_STACK_MISSING : END_REGISTER_MISSING);
}

// Compilers keep a register's rule after it is popped, when its slot is below what perf copies.
static bool was_popped(const struct walk *walk)
{
	const struct arch *arch = walk->arch;
	return arch->lr == REG_NONE && walk->stack.failed &&
	       walk->regs.value[arch->sp] - walk->stack.missing - 1 < MAX_POPPED_BYTES;
}

static void recover_saved(struct walk *walk, struct step *step)
{
	step->known = 0;
	for (unsigned i = 0; i < step->rule->saved_count; i++) {
		const struct recipe *recipe = &step->rule->saved[i];
		if (follow(walk, recipe, step->cfa, &step->saved[i])) {
			step->known |= REG_BIT(i);
		} else if (was_popped(walk) && regs_known(&walk->regs, recipe->target)) {
			step->saved[i] = walk->regs.value[recipe->target];
			walk->assumed_popped = true;
			step->known |= REG_BIT(i);
		}
		walk->stack.failed = false;
	}
}

bool walk_same_mapping(const struct walk *walk, uint64_t a, uint64_t b)
{
	const struct maptree *maps = space_maps(walk->request->space);
	return maptree_find(maps, (struct live_addr){ a }) ==
	       maptree_find(maps, (struct live_addr){ b });
}

// Stacks grow down, so a caller lies higher, unless it is on another stack.
static bool makes_progress(struct walk *walk, const struct step *step)
{
	const struct rule *rule = step->rule;
	uint64_t sp = walk->regs.value[walk->arch->sp];
	// A caller can be without a frame: glibc calls PowerPC's vDSO from inline assembly.
	bool exact = arrlast(walk->trace->frames).exact;
	bool may_be_frameless = exact || (rule->via == VIA_CFI && walk->arch->lr != REG_NONE &&
					  !walk->callee_frameless);
	walk->callee_frameless = step->cfa == sp && !exact;
	if (step->cfa > sp || (step->cfa == sp && may_be_frameless && step->pc != walk->regs.pc))
		return true;
	bool may_switch = rule->signal_frame || rule->jumps_back ||
			  rule->goroutine.kind != RECIPE_UNKNOWN ||
			  (rule->via == VIA_CFI && !walk_same_mapping(walk, step->cfa, sp));
	return (may_switch && ++walk->stack_switches <= MAX_STACK_SWITCHES) ||
	       trace_fail(walk->trace, END_LOOP);
}

static bool returns_to_runtime(const struct walk_request *request, uint64_t pc)
{
	struct link_range code = request->stepped_code;
	if (!code.end.v)
		return false;
	const struct site *site = space_locate(request->space, (struct live_addr){ pc - 1 })->site;
	return site && site->image == request->stepped_image && site->address.v >= code.start.v &&
	       site->address.v < code.end.v && image_ends_call(site->image, site->address);
}

static bool add_caller(struct walk *walk, const struct step *step)
{
	const struct rule *rule = step->rule;
	struct site_rules rules;
	bool interrupted = rule->signal_frame || rule->jumps_back;
	if (!interrupted && returns_to_runtime(walk->request, step->pc))
		return walk_add_deferred_frame(walk, step->pc, false, rule->via);
	if (!add_frame(walk->request, walk->trace, step->pc, interrupted, rule->via, &rules)) {
		// In a live process, our maps may just be out of date.
		bool wild = step->pc < LOWEST_CODE || walk->request->capture->faulted;
		return rule->signal_frame && wild && walk_add_wild_frame(walk, step->pc, rule->via);
	}
	bool guessed = rule->via != VIA_CFI;
	const struct site *site = arrlast(walk->trace->frames).site;
	// A JIT compiler that replaces a running function writes return addresses that follow no
	// call.
	if (interrupted || rules.can_be_returned_to ||
	    (!site->image && (!guessed || atomic_load(&site->naming)->symbol))) {
		walk->rules.rule = rules.rule;
		return true;
	}
	(void)arrpop(walk->trace->frames);
	return trace_fail(walk->trace, END_NOT_RETURN);
}

static void commit(struct walk *walk, const struct step *step)
{
	const struct rule *rule = step->rule;
	struct regs *regs = &walk->regs;
	walk->trace->frames[arrlen(walk->trace->frames) - 2].cfa = rule->loses_sp ? 0 : step->cfa;
	regs->pc = step->pc;
	// Without CFI there is no telling which registers the callee changed.
	// Otherwise, CFI names a register across a call only if the callee keeps it: PowerPC's
	// routines for saving registers are called with the return address in r0.
	regs->known &= rule->via == VIA_FRAME_POINTER ? 0 : ~(rule->lost | REG_BIT(walk->arch->lr));
	regs_set(regs, walk->arch->sp, step->cfa);
	if (rule->loses_sp)
		regs->known &= ~REG_BIT(walk->arch->sp);
	for (unsigned i = 0; i < rule->saved_count; i++) {
		if (step->known & REG_BIT(i))
			regs_set(regs, rule->saved[i].target, step->saved[i]);
		else
			regs->known &= ~REG_BIT(rule->saved[i].target);
	}
}

// The return address is in a register that a peek does not give. The chain may lead on from there.
static bool add_unknown_caller(struct walk *walk, struct step *step)
{
	struct trace *trace = walk->trace;
	if (!arrlast(trace->frames).exact)
		return trace_fail(trace, END_NO_RULE);
	if (arrlenu(trace->frames) >= walk->request->max_frames)
		return trace_fail(trace, END_FRAME_LIMIT);
	recover_saved(walk, step);
	step->pc = 0;
	struct site *site = catalog_label(walk->request->catalog, "[unknown caller]");
	arrput(trace->frames, ((struct frame){ .site = site, .via = VIA_UNKNOWN }));
	commit(walk, step);
	walk->rules = (struct site_rules){ 0 };
	walk->caller_missing = true;
	return true;
}

// If the slot's address is inferred from the alignment, its contents must confirm it.
static bool load_stored_cfa(struct walk *walk, const struct rule *rule, uint64_t *ret)
{
	const struct arch *arch = walk->arch;
	const struct stored_cfa *stored = &rule->stored;
	if (!regs_known(&walk->regs, rule->cfa.source))
		return walk_fail_for_lack(walk);
	uint64_t mask = stored->alignment ? -(uint64_t)stored->alignment : UINT64_MAX;
	uint64_t base = walk->regs.value[rule->cfa.source] & mask;
	if (!stack_read(&walk->stack, arch_wrap(arch, base + (uint64_t)(int64_t)rule->cfa.offset),
			arch->word_size, ret))
		return walk_fail_for_lack(walk);
	*ret = arch_wrap(arch, *ret + (uint64_t)(int64_t)stored->addend);
	return !stored->alignment || ((*ret - (uint64_t)(int64_t)stored->depth) & mask) == base ||
	       trace_fail(walk->trace, END_NO_RULE);
}

// A runtime's process takes every step here, and gcc would not inline its parts unasked.
__attribute__((flatten)) bool walk_step(struct walk *walk, const struct rule *rule)
{
	const struct arch *arch = walk->arch;
	struct step step;
	step.rule = rule;
	walk->stack.failed = false;
	if (rule->outermost)
		return trace_fail(walk->trace, END_COMPLETE);
	if (rule->cfa.kind == RECIPE_STORED) {
		if (!load_stored_cfa(walk, rule, &step.cfa))
			return false;
	} else if (!follow(walk, &rule->cfa, 0, &step.cfa)) {
		return walk_fail_for_lack(walk);
	}
	// A back chain ends in zero.
	if (!step.cfa && rule->cfa.kind == RECIPE_AT_REG && arch->lr != REG_NONE)
		return trace_fail(walk->trace, END_COMPLETE);
	if (!follow(walk, &rule->return_address, step.cfa, &step.pc))
		return rule->return_address.kind == RECIPE_REG_PLUS && arch->lr != REG_NONE
			       ? add_unknown_caller(walk, &step)
			       : walk_fail_for_lack(walk);
	if (arch->signs_return_addresses)
		step.pc &= space_address_mask(walk->request->space);
	// The ABIs with a link register end a stack with a return address of zero.
	if (!step.pc && !rule->signal_frame && arch->lr != REG_NONE)
		return trace_fail(walk->trace, END_COMPLETE);
	if (!makes_progress(walk, &step))
		return false;
	recover_saved(walk, &step);
	if (!add_caller(walk, &step)) {
		walk->rejected.cfa = step.cfa;
		walk->rejected.pc = step.pc;
		return false;
	}
	commit(walk, &step);
	// Most rows of such CFI lead to another place in the same stub, which is not a caller.
	if (rule->jumps_back && walk->rules.rule && walk->rules.rule->jumps_back)
		(void)arrpop(walk->trace->frames);
	return true;
}
