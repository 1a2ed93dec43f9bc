#include "resolve/unwind/walk.h"

#include "resolve/base/containers.h"
#include "resolve/unwind/go_stacks.h"
#include "resolve/unwind/plain_steps.h"
#include "resolve/unwind/runtime_walk.h"
#include "resolve/unwind/stack_start.h"
#include "resolve/values/thread_state.h"

// After a frame record the stack pointer is unknown, but @rule says where the next record lies.
static bool try_without_stack_pointer(struct walk *walk, const struct rule *rule)
{
	for (unsigned i = 0; i < rule->saved_count; i++) {
		const struct recipe *saved = &rule->saved[i];
		if (saved->target != walk->arch->fp || saved->kind != RECIPE_AT_CFA ||
		    saved->offset == INT32_MIN)
			continue;
		walk->derived = *rule;
		walk->derived.via = VIA_FRAME_POINTER;
		walk->derived.cfa = (struct recipe){ .kind = RECIPE_REG_PLUS,
						     .source = saved->target,
						     .offset = -saved->offset };
		return walk_step(walk, &walk->derived);
	}
	return trace_fail(walk->trace, END_NO_RULE);
}

static bool try_chain(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	const struct regs *regs = &walk->regs;
	uint8_t link = arch->chain->cfa.source;
	if (!regs_known(regs, link))
		return trace_fail(walk->trace, END_REGISTER_MISSING);
	uint64_t pointer = regs->value[link];
	// Zero ends a chain, but in code that keeps no frame pointer it is just a number.
	if (!pointer && arrlast(walk->trace->frames).via == VIA_FRAME_POINTER)
		return trace_fail(walk->trace, END_COMPLETE);
	if (pointer % arch->word_size ||
	    pointer < regs->value[arch->sp] - 2 * (uint64_t)arch->word_size ||
	    !walk_same_mapping(walk, pointer, regs->value[arch->sp]))
		return trace_fail(walk->trace, END_NO_RULE);
	if (walk_step(walk, arch->chain))
		return true;
	enum trace_end end = walk->trace->end;
	return trace_fail(walk->trace,
			  end == END_NOT_CODE || end == END_NOT_RETURN ? END_NO_RULE : end);
}

static bool failed_check(enum trace_end end)
{
	return end == END_NOT_CODE || end == END_NOT_RETURN || end == END_LOOP;
}

// How many of the fallbacks may do better than @rule, which has just failed.
static enum fallback count_fallbacks(const struct walk *walk, const struct rule *rule)
{
	const struct trace *trace = walk->trace;
	uint64_t sp = walk->regs.value[walk->arch->sp];
	if (rule->signal_frame || !arrlast(trace->frames).site->image)
		return 0;
	if (trace->end == END_REGISTER_MISSING)
		return FALLBACK_FROM_SP + 1;
	// If the copy is only too short, another rule would not help.
	bool strayed = trace->end == END_STACK_MISSING &&
		       (trace->missing < sp || !walk_same_mapping(walk, trace->missing, sp));
	return strayed || failed_check(trace->end) ? FALLBACK_COUNT : 0;
}

// If none works, the reason stays that of @rule, unless a longer copy or stack would help.
static bool try_fallbacks(struct walk *walk, const struct rule *rule)
{
	struct trace *trace = walk->trace;
	struct frame frame = arrlast(trace->frames);
	enum trace_end end = trace->end;
	uint64_t missing = trace->missing;
	typeof(walk->rejected) rejected = walk->rejected;
	enum fallback count = count_fallbacks(walk, rule);
	// If a register is certain and leads to no caller, the stack is broken: do not work around
	// it.
	bool doubts_registers = end == END_REGISTER_MISSING || walk->assumed_popped;
	for (enum fallback fallback = doubts_registers ? FALLBACK_FROM_SP : FALLBACK_FROM_ENTRY;
	     fallback < count; fallback++) {
		const struct rule *other = rule_cache_find_fallback(
			walk->request->cache, frame.site, frame.exact, fallback);
		if (!other)
			continue;
		if (walk_step(walk, other))
			return true;
		if (trace->end == END_FRAME_LIMIT ||
		    (trace->end == END_STACK_MISSING && end == END_REGISTER_MISSING))
			return false;
	}
	trace->missing = missing;
	walk->rejected = rejected;
	return trace_fail(trace, end);
}

static bool recover(struct walk *walk, const struct rule *rule)
{
	struct trace *trace = walk->trace;
	if (trace->end == END_REGISTER_MISSING && !regs_known(&walk->regs, walk->arch->sp))
		return try_without_stack_pointer(walk, rule) || try_chain(walk);
	if (trace->end == END_STACK_MISSING && rule->goroutine.kind != RECIPE_UNKNOWN) {
		walk_follow(walk, &rule->goroutine, 0, &trace->goroutine);
		return false;
	}
	if (try_fallbacks(walk, rule))
		return true;
	// After CFI, the chain would hide an overwritten return address by skipping its frame.
	return !stack_start_accept(walk, rule) && rule->via == VIA_CODE &&
	       failed_check(trace->end) && try_chain(walk);
}

// qemu leaves its vDSO out of a core. Only a signal handler returns there from other code.
static bool try_absent_trampoline(struct walk *walk)
{
	const struct frame *frame = &arrlast(walk->trace->frames);
	if (frame->exact || !frame->module || frame->module->image ||
	    !image_name_is_vdso(frame->module->path) || frame[-1].module == frame->module)
		return false;
	for (unsigned i = 0; i < walk->arch->trampoline_count; i++) {
		const struct trampoline *trampoline = &walk->arch->trampolines[i];
		struct live_addr pc;
		if (!trampoline->predates_vdso &&
		    walk_follow(walk, &trampoline->rule.return_address, 0, &pc.v) &&
		    space_locate(walk->request->space, pc)->module)
			return walk_step(walk, &trampoline->rule);
	}
	return false;
}

static bool step_without_rule(struct walk *walk)
{
	if (try_absent_trampoline(walk) || try_chain(walk))
		return true;
	stack_start_accept(walk, NULL);
	return false;
}

// The context is believed only if the word before its return address is this frame's CFA.
static bool step_by_exception_context(struct walk *walk, const struct rule *rule)
{
	struct recipe before = rule->return_address;
	before.offset -= walk->arch->word_size;
	uint64_t cfa, stated;
	return walk_follow(walk, &rule->cfa, 0, &cfa) && walk_follow(walk, &before, cfa, &stated) &&
			       stated == cfa
		       ? walk_step(walk, rule)
		       : trace_fail(walk->trace, END_ENTERING_HANDLER);
}

static bool step_out(struct walk *walk)
{
	const struct rule *rule = walk->rules.rule;
	if (!rule)
		return step_without_rule(walk);
	switch ((enum frame_role)rule->role) {
	case ROLE_PLAIN:
	case ROLE_GO_SUSPENDED:
		break;
	case ROLE_ENTERS_HANDLER:
		return step_by_exception_context(walk, rule);
	case ROLE_GO_SCHEDULER:
		walk->left_goroutine = true;
		break;
	case ROLE_GO_SYSTEM_STACK:
	case ROLE_GO_MORE_STACK:
	case ROLE_GO_CALLBACK:
		return go_stacks_step(walk, rule);
	}
	return walk_step(walk, rule) || (walk->trace->end != END_COMPLETE && recover(walk, rule));
}

static bool step_out_of_native_code(struct walk *walk)
{
	plain_steps_take(walk);
	return step_out(walk);
}

static bool step_out_of_any_code(struct walk *walk)
{
	enum runtime_step_result result =
		walk->request->runtime ? runtime_walk_step(walk) : RUNTIME_STEP_BY_RULES;
	return result == RUNTIME_STEP_BY_RULES ? step_out(walk) : result == RUNTIME_STEP_TO_CALLER;
}

// A walk goes on believing in registers that a callee may overwrite, since some CFI names them.
// A variable must not be read from one, unless the kernel has saved it for a signal.
static bool step_out_keeping_registers(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	const struct rule *rule = walk->rules.rule;
	uint64_t trusted = arch->preserved;
	for (unsigned i = 0; rule && rule->signal_frame && i < rule->saved_count; i++)
		trusted |= REG_BIT(rule->saved[i].target);
	if (!step_out_of_any_code(walk))
		return false;
	// Go preserves no register.
	trusted = walk->go.g0 || walk->left_goroutine ? 0 : trusted;
	thread_state_set_registers(walk->trace->state, arrlenu(walk->trace->frames) - 1,
				   &walk->regs, trusted | REG_BIT(arch->sp));
	return true;
}

void walk_by_rules(const struct walk_request *request, struct trace *ret)
{
	const struct capture *capture = request->capture;
	struct walk walk = { .request = request,
			     .arch = capture->arch,
			     .trace = ret,
			     .regs = capture->regs,
			     .stack = { .capture = capture } };
	vec_clear(ret->frames);
	bool started =
		(request->runtime
			 ? walk_add_deferred_frame(&walk, capture->regs.pc, true, VIA_REGISTERS)
			 : walk_add_frame(request, ret, capture->regs.pc, true, VIA_REGISTERS,
					  &walk.rules)) ||
		(capture->faulted && walk_add_wild_frame(&walk, capture->regs.pc, VIA_REGISTERS));
	bool (*step)(struct walk * walk) = ret->state	      ? step_out_keeping_registers
					   : request->runtime ? step_out_of_any_code
							      : step_out_of_native_code;
	while (started && step(&walk))
		;
	if (!ret->goroutine)
		ret->goroutine = walk.go.g0;
	if (walk.caller_missing && (ret->end == END_COMPLETE || ret->end == END_REGISTER_MISSING))
		ret->end = END_CALLER_MISSING;
}
