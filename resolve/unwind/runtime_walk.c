#include "resolve/unwind/runtime_walk.h"

#include "resolve/base/containers.h"

static void keep_names(struct runtime_walk *state, const struct runtime_step *step,
		       struct trace *trace)
{
	struct frame *frame = &arrlast(trace->frames);
	frame->site = step->site ?: frame->site;
	frame->is_plumbing =
		state->mode == FRAMES_MIXED && (step->is_plumbing || arrlen(step->names));
	vec_each(site, step->names)
		arrput(state->placed, ((struct placed_site){ *site, arrlenu(trace->frames) - 1 }));
}

static bool add_caller(struct walk *walk, const struct runtime_step *step)
{
	const struct regs *caller = &step->caller;
	struct trace *trace = walk->trace;
	uint64_t sp = walk->regs.value[walk->arch->sp];
	uint64_t cfa = caller->value[walk->arch->sp];
	// Only interrupted code can be without a frame.
	if (cfa < sp || (cfa == sp && (!arrlast(trace->frames).exact || step->caller_is_exact)))
		return trace_fail(trace, END_LOOP);
	if (!walk_add_deferred_frame(walk, caller->pc, step->caller_is_exact, VIA_LAYOUT))
		return false;
	trace->frames[arrlen(trace->frames) - 2].cfa = cfa;
	walk->regs = *caller;
	return true;
}

enum runtime_step_result runtime_walk_step(struct walk *walk)
{
	struct runtime_walk *state = walk->request->runtime;
	struct trace *trace = walk->trace;
	vec_clear(state->names);
	walk->stack.failed = false;
	struct runtime_step step = { .trace = trace,
				     .frame = &arrlast(trace->frames),
				     .regs = &walk->regs,
				     .stack = &walk->stack,
				     .names = state->names };
	enum runtime_step_result result = state->runtime->type->step(state->runtime, &step);
	state->names = step.names;
	if (result == RUNTIME_STEP_BY_RULES)
		walk_find_deferred_rules(walk);
	keep_names(state, &step, trace);
	trace->relies_on_hold |= step.relies_on_hold;
	if (result == RUNTIME_STEP_END) {
		trace->end = step.end;
		trace->missing = walk->stack.missing;
	}
	if (result == RUNTIME_STEP_TO_CALLER && !add_caller(walk, &step))
		return RUNTIME_STEP_END;
	return result;
}

void runtime_walk_release(struct runtime_walk *walk)
{
	arrfree(walk->names);
	arrfree(walk->placed);
}
