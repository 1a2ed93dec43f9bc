#include "resolve/unwind/stack_start.h"

#include "resolve/base/containers.h"

#define TOP_BYTES 256 // A C library keeps more than this at the top of a thread's stack.
#define GUARD_BYTES 65536

// The main thread's stack lies above every file, and any other thread's has a guard page below it.
static bool is_fiber_stack(const struct walk *walk, uint64_t address)
{
	const struct maptree *maps = space_maps(walk->request->space);
	const struct mapping *stack = maptree_find(maps, (struct live_addr){ address });
	if (!stack)
		return false;
	const struct mapping *above = stack;
	while (above && above->path[0] != '/')
		above = maptree_first_from(maps, above->end);
	const struct mapping *below = maptree_last_below(maps, stack->start);
	uint64_t gap = below ? stack->start.v - below->end.v : UINT64_MAX;
	// A core may leave the guard out.
	bool guarded = gap ? gap <= GUARD_BYTES : !below->readable;
	return above && (!guarded || stack->end.v - address <= TOP_BYTES);
}

static enum start_sign sign_at(const struct walk *walk, uint64_t return_address)
{
	struct site *site =
		space_locate(walk->request->space, (struct live_addr){ return_address - 1 })->site;
	return site && site->image ? rule_cache_find_start_sign(walk->request->cache, site)
				   : START_NONE;
}

static bool has_made_up_return(struct walk *walk, const struct rule *rule)
{
	struct trace *trace = walk->trace;
	uint64_t pc = walk->rejected.pc;
	// A slot that was misread may well hold zero or a pointer to a function.
	bool sure = rule->via == VIA_CFI;
	if (trace->end == END_NOT_CODE)
		return sure && !pc && is_fiber_stack(walk, walk->rejected.cfa - 1);
	enum start_sign sign = trace->end == END_NOT_RETURN ? sign_at(walk, pc) : START_NONE;
	if (sign != START_LABEL)
		return sure && sign == START_FUNCTION;
	arrlast(trace->frames).cfa = walk->rejected.cfa;
	return walk_add_frame(walk->request, trace, pc, true, rule->via, &walk->rules);
}

bool stack_start_accept(struct walk *walk, const struct rule *rule)
{
	struct trace *trace = walk->trace;
	struct frame frame = arrlast(trace->frames);
	uint64_t sp = walk->regs.value[walk->arch->sp];
	// A fiber's first code may also call its function, from the very top of the stack.
	bool may_be_first =
		!frame.exact && (!rule || rule->via != VIA_CFI) && trace->end != END_FRAME_LIMIT &&
		trace->end != END_MAPS_CHANGED &&
		(trace->end != END_STACK_MISSING || !walk_same_mapping(walk, trace->missing, sp));
	if ((rule && has_made_up_return(walk, rule)) ||
	    (may_be_first && sign_at(walk, frame.pc.v) == START_AFTER_CALL &&
	     is_fiber_stack(walk, sp - 1)))
		trace->end = END_COMPLETE;
	return trace->end == END_COMPLETE;
}
