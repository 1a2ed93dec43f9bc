#include "resolve/arch/flow_search.h"

// These bound the time and the memory that one function can take.
#define MAX_STEPS 300000
#define MAX_STATES 50000

void flow_search_release(struct flow_search *search)
{
	hash_release(search->visits, free);
	arrfree(search->queue);
	vec_each(state, search->states)
		free(*state);
	arrfree(search->states);
}

static struct flow_step decode(const struct flow_search *search, uint64_t address,
			       struct flow_state *state)
{
	uint64_t offset = address - search->code.start.v;
	if (offset >= search->code.bytes.size)
		return (struct flow_step){ FLOW_STOP, 0, 0 };
	struct code rest = { { search->code.bytes.data + offset, search->code.bytes.size - offset },
			     { address } };
	return search->arch->decode(search->arch, rest, state);
}

// i386 code learns its own address from such a function, and counts on it to change nothing else.
static void run_if_one_instruction(const struct flow_search *search, uint64_t function,
				   const struct flow_state *before, struct flow_state *after)
{
	struct flow_state callee = *before;
	callee.regs[search->arch->sp] = (struct symbolic){ 0 };
	struct flow_step first = decode(search, function, &callee);
	if (first.kind != FLOW_NEXT ||
	    decode(search, function + first.length, &callee).kind != FLOW_RETURN)
		return;
	callee.regs[search->arch->sp] = before->regs[search->arch->sp];
	memcpy(after->regs, callee.regs, sizeof(callee.regs));
}

struct flow_step flow_search_decode(const struct flow_search *search, uint64_t address,
				    struct flow_state *state)
{
	struct flow_step step = decode(search, address, state);
	if (step.kind == FLOW_CALL) {
		struct flow_state before = *state;
		flow_call(search->arch, state);
		if (search->arch->lr == REG_NONE)
			run_if_one_instruction(search, step.target, &before, state);
	}
	return step;
}

struct visit *flow_search_find(const struct flow_search *search, uint64_t address)
{
	struct visit *visit;
	HASH_FIND(hh, search->visits, &address, sizeof(address), visit);
	return visit;
}

// @state in memory of the search's: @likely, if that is the same.
static const struct flow_state *keep(struct flow_search *search, const struct flow_state *state,
				     const struct flow_state *likely)
{
	if (likely && memcmp(state, likely, sizeof(*state)) == 0)
		return likely;
	arrput(search->states, xmemdup(state, sizeof(*state), sizeof(*state)));
	return arrlast(search->states);
}

static bool is_within(const struct flow_search *search, uint64_t address)
{
	return search->bounds.start.v <= address && address < search->bounds.end.v;
}

static void reach(struct flow_search *search, uint64_t address, const struct flow_state *state)
{
	if (!is_within(search, address))
		return;
	struct visit *visit = flow_search_find(search, address);
	if (visit) {
		struct flow_state merged = *visit->state;
		flow_merge(&merged, state);
		if (memcmp(&merged, visit->state, sizeof(merged)) == 0)
			return;
		state = keep(search, &merged, state);
	} else {
		visit = XCNEW(struct visit);
		visit->address = address;
		HASH_ADD(hh, search->visits, address, sizeof(address), visit);
	}
	visit->state = state;
	if (!visit->queued)
		arrput(search->queue, visit);
	visit->queued = true;
}

void flow_search_enter(struct flow_search *search, uint64_t address, const struct flow_state *state)
{
	if (is_within(search, address))
		reach(search, address, keep(search, state, NULL));
}

bool flow_search_is_too_long(const struct flow_search *search)
{
	return search->steps >= MAX_STEPS || arrlenu(search->states) >= MAX_STATES;
}

const struct visit *flow_search_peek(const struct flow_search *search)
{
	return search->steps < arrlenu(search->queue) && !flow_search_is_too_long(search)
		       ? search->queue[search->steps]
		       : NULL;
}

void flow_search_skip(struct flow_search *search)
{
	search->queue[search->steps++]->queued = false;
}

const struct visit *flow_search_advance(struct flow_search *search)
{
	struct visit *visit = search->queue[search->steps];
	flow_search_skip(search);
	struct flow_state state = *visit->state;
	struct flow_step step = visit->step = flow_search_decode(search, visit->address, &state);
	const struct flow_state *after = keep(search, &state, visit->state);
	if (step.kind == FLOW_BRANCH || step.kind == FLOW_JUMP)
		reach(search, step.target, after);
	if (step.kind != FLOW_STOP && step.kind != FLOW_JUMP && step.kind != FLOW_RETURN &&
	    step.kind != FLOW_COMPUTED_JUMP)
		reach(search, visit->address + step.length, after);
	return visit;
}
