#include "resolve/arch/jumps.h"

#include "resolve/arch/symbolic.h"
#include "resolve/base/containers.h"

struct jumps jumps_find(const struct arch *arch, struct code code)
{
	uint64_t end = code.start.v + code.bytes.size;
	struct jumps jumps = { .reach.v = end };
	struct flow_state state = { 0 };
	uint64_t furthest = 0;
	for (uint64_t at = code.start.v; at < end;) {
		struct code rest = { { code.bytes.data + (at - code.start.v), end - at }, { at } };
		struct flow_step step = arch->decode(arch, rest, &state);
		jumps.undecodable = !step.length;
		if (jumps.undecodable)
			break;
		at += step.length;
		bool direct = step.kind == FLOW_JUMP || step.kind == FLOW_BRANCH;
		if (direct && step.target - code.start.v >= code.bytes.size)
			arrput(jumps.leaving, ((struct jump){ { at }, { step.target } }));
		else if (direct)
			furthest = MAX(furthest, step.target);
		jumps.has_computed |= step.kind == FLOW_COMPUTED_JUMP;
		bool ends_path = step.kind == FLOW_JUMP || step.kind == FLOW_RETURN ||
				 step.kind == FLOW_STOP;
		if (ends_path && at > furthest && !jumps.has_computed)
			jumps.reach.v = MIN(jumps.reach.v, at);
	}
	return jumps;
}
