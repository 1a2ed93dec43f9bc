#include "resolve/unwind/go_stacks.h"

#include "resolve/base/containers.h"

static bool read_thread(struct walk *walk, const struct rule *rule)
{
	uint64_t g;
	struct go_thread thread;
	if (!walk_follow(walk, &rule->goroutine, 0, &g))
		return walk_fail_for_lack(walk);
	if (!go_thread_read(&walk->stack, g, &thread)) {
		walk->trace->goroutine = g;
		return walk->stack.failed ? walk_fail_for_lack(walk)
					  : trace_fail(walk->trace, END_NO_RULE);
	}
	// On PowerPC, one call serves asmcgocall whether or not it has switched.
	if (rule->goroutine.kind == RECIPE_AT_REG && g != thread.g)
		return trace_fail(walk->trace, END_NO_RULE);
	walk->go = thread;
	return true;
}

// Since Go 1.21, x86-64's systemstack has a frame pointer, which a peek finds in its callee's
// frame.
static bool step_by_frame_pointer(struct walk *walk)
{
	struct frame frame = arrlast(walk->trace->frames);
	const struct rule *found =
		frame.exact ? NULL
			    : rule_cache_find_fallback(walk->request->cache, frame.site, false,
						       FALLBACK_FROM_ENTRY);
	if (!found || found->cfa.source != walk->arch->fp)
		return false;
	walk->derived = *found;
	walk->derived.goroutine = walk->rules.rule->goroutine;
	return walk_step(walk, &walk->derived) || trace_fail(walk->trace, END_REGISTER_MISSING);
}

// cgocallback has a frame on each stack. The goroutine's returns to where it had called C.
static bool leave_callback(struct walk *walk, const struct rule *rule)
{
	const struct arch *arch = walk->arch;
	struct go_thread *go = &walk->go;
	if (!walk_follow(walk, &rule->cfa, 0, &go->suspended.sp) ||
	    !walk_follow(walk, &rule->return_address, go->suspended.sp, &go->suspended.pc))
		return walk_fail_for_lack(walk);
	regs_set(&walk->regs, arch->sp, go->system_sp);
	if (!stack_read(&walk->stack, go->system_sp + arch->go.saved_system_sp, arch->word_size,
			&go->system_sp))
		return walk_fail_for_lack(walk);
	return walk_step(walk, rule);
}

// The goroutine is in the prologue of the function that asked for more stack.
static bool leave_more_stack(struct walk *walk)
{
	struct go_context context = walk->go.suspended;
	if (!walk_add_frame(walk->request, walk->trace, context.pc, false, VIA_CFI, &walk->rules))
		return false;
	walk->regs.pc = context.pc;
	regs_set(&walk->regs, walk->arch->lr, context.lr);
	walk->callee_frameless = false;
	return true;
}

// The goroutine's saved place is in a dummy function, whose frame is the size of the real one.
static bool leave_system_stack(struct walk *walk)
{
	const struct walk_request *request = walk->request;
	struct site *site =
		space_locate(request->space, (struct live_addr){ walk->go.suspended.pc })->site;
	const struct rule *rule =
		site && site->image ? rule_cache_find(request->cache, site, true)->rule : NULL;
	if (!rule || rule->role != ROLE_GO_SUSPENDED)
		return trace_fail(walk->trace, END_NO_RULE);
	return walk_step(walk, rule);
}

bool go_stacks_step(struct walk *walk, const struct rule *rule)
{
	const struct arch *arch = walk->arch;
	const struct go_thread *go = &walk->go;
	bool more_stack = rule->role == ROLE_GO_MORE_STACK;
	// morestack is also how a goroutine is preempted, after which the thread's is another one.
	if (more_stack && walk->left_goroutine)
		return trace_fail(walk->trace, END_COMPLETE);
	if (!go->g0 && !read_thread(walk, rule))
		return walk->trace->end == END_REGISTER_MISSING &&
		       rule->role == ROLE_GO_SYSTEM_STACK && step_by_frame_pointer(walk);
	bool on_goroutine = go_thread_on_goroutine(go, walk->regs.value[arch->sp]);
	if (rule->role == ROLE_GO_CALLBACK)
		return on_goroutine ? leave_callback(walk, rule) : walk_step(walk, rule);
	if (on_goroutine)
		return walk_step(walk, rule);
	if (!go_thread_on_goroutine(go, go->suspended.sp))
		return trace_fail(walk->trace, more_stack && !go->g ? END_COMPLETE : END_NO_RULE);
	walk->regs.known = 0;
	regs_set(&walk->regs, arch->sp, go->suspended.sp);
	regs_set(&walk->regs, arch->go.g, go->g);
	return more_stack ? leave_more_stack(walk) : leave_system_stack(walk);
}
