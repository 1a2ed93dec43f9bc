#include "resolve/arch/flow.h"

#include "resolve/arch/flow_search.h"
#include "resolve/base/scoped.h"

#define MAX_STEPS_TO_RETURN 60000
#define MAX_STEPS_PAST_CALLS 4000 // A call may not return, so the code after it is less certain.
#define FEW_STEPS 8
#define PROLOGUE_REACH 4096 // In bytes.
#define RESYNC_BYTES 128 // Decoding from any byte falls in with x86's instructions within this.
#define CALL_ALIGNMENT 16 // Of the stack pointer, in every ABI.

#define SEARCH(name, query, range)                                                                 \
	SCOPED(flow_search_release)                                                                \
	struct flow_search name = { .arch = (query)->arch,                                         \
				    .code = (query)->code,                                         \
				    .bounds = (range) }

void layout_table_release(struct layout_table *table)
{
	arrfree(table->spans);
	arrfree(table->layouts);
}

bool layout_table_find(const struct layout_table *table, const struct frame_query *query,
		       const struct frame_layout **ret)
{
	uint64_t address = query->pc.v - query->after_call;
	const struct layout_span *span = vec_floor(table->spans, address);
	if (!span || address >= span->range.end.v)
		return false;
	*ret = span->layout < 0 ? NULL : &table->layouts[span->layout];
	return true;
}

// Layouts are cleared whole. Should their padding differ all the same, that only costs memory.
static bool is_copy(const void *layout, const void *other)
{
	return memcmp(layout, other, sizeof(struct frame_layout)) == 0;
}

// Spans are added in order of address. @layout is NULL for a failure.
static void add_span(struct layout_table *table, uint64_t start, uint64_t end,
		     const struct frame_layout *layout)
{
	if (layout && !(table->layouts && is_copy(layout, &arrlast(table->layouts))))
		memcpy(arraddnptr(table->layouts, 1), layout, sizeof(*layout));
	int index = layout ? (int)arrlen(table->layouts) - 1 : -1;
	struct layout_span *last = table->spans ? &arrlast(table->spans) : NULL;
	// Code may jump into the middle of an instruction, as past a lock prefix.
	if (last && last->range.end.v > start)
		last->range.end.v = MAX(start, last->range.start.v);
	if (last && last->layout == index && last->range.end.v == start)
		last->range.end.v = end;
	else if (start < end)
		arrput(table->spans, ((struct layout_span){ { { start }, { end } }, index }));
}

static int compare_visits(const struct visit *a, const struct visit *b)
{
	return COMPARE(a->address, b->address);
}

static struct link_range whole_segment(const struct frame_query *query)
{
	return (struct link_range){ query->code.start,
				    { query->code.start.v + query->code.bytes.size } };
}

static struct flow_state state_at_pc(const struct frame_query *query)
{
	struct flow_state state = { 0 };
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		state.regs[reg] = symbolic_start(reg);
	if (query->after_call)
		flow_call(query->arch, &state);
	return state;
}

static void enter_at(struct flow_search *search, uint64_t entry)
{
	const struct arch *arch = search->arch;
	struct flow_state state = { 0 };
	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		if (reg == arch->sp || reg == arch->lr || arch->preserved & REG_BIT(reg))
			state.regs[reg] = symbolic_start(reg);
	}
	if (arch->lr == REG_NONE)
		state.slots[flow_return_register(arch)] = symbolic_start(arch->sp);
	flow_search_enter(search, entry, &state);
}

static void enter_function(struct flow_search *search)
{
	enter_at(search, search->bounds.start.v);
}

static bool is_table_jump(const struct flow_search *search, const struct visit *visit)
{
	uint64_t offset = visit->address - search->code.start.v;
	return visit->step.kind == FLOW_COMPUTED_JUMP && search->arch->is_table_jump &&
	       offset >= CALL_BYTES && search->code.bytes.size - offset >= CALL_BYTES &&
	       search->arch->is_table_jump(search->code.bytes.data + offset);
}

// What holds at every jump through a table.
struct switches {
	bool any;
	struct flow_state state;
};

static void run_to_end(struct flow_search *search, struct switches *switches)
{
	uint8_t sp = search->arch->sp;
	while (flow_search_peek(search)) {
		const struct visit *visit = flow_search_advance(search);
		// Assembly may have its subroutines within its own bounds.
		if (visit->step.kind == FLOW_CALL)
			enter_at(search, visit->step.target);
		// With no frame, any other computed jump is a tail call.
		if (visit->step.kind != FLOW_COMPUTED_JUMP ||
		    (symbolic_equal(visit->state->regs[sp], symbolic_start(sp)) &&
		     !is_table_jump(search, visit)))
			continue;
		if (switches->any)
			flow_merge(&switches->state, visit->state);
		else
			*switches = (struct switches){ true, *visit->state };
	}
}

// Code that nothing jumps to directly is taken for the cases of a switch.
static void enter_switch_cases(struct flow_search *search, struct switches *switches)
{
	uint64_t address = search->bounds.start.v;
	while (switches->any && address < search->bounds.end.v &&
	       !flow_search_is_too_long(search)) {
		const struct visit *visit = flow_search_find(search, address);
		struct flow_step step =
			visit ? visit->step
			      : flow_search_decode(search, address, &(struct flow_state){ 0 });
		if (!step.length)
			return;
		if (!visit && step.kind != FLOW_PADDING) {
			flow_search_enter(search, address, &switches->state);
			run_to_end(search, switches);
		}
		address += step.length;
	}
}

static void add_state(struct layout_table *table, const struct arch *arch, uint64_t start,
		      uint64_t end, const struct flow_state *state)
{
	struct frame_layout layout;
	add_span(table, start, end, frame_layout_from_entry(arch, state, &layout) ? &layout : NULL);
}

// A return address is looked up inside its call, so that part has the state after the call.
static struct layout_table tabulate_from_entry(struct flow_search *search)
{
	struct layout_table table = { .steps = search->steps };
	uint64_t end = search->bounds.start.v;
	const struct flow_state *previous = NULL;
	HASH_SORT(search->visits, compare_visits);
	hash_each(visit, flow_search_is_too_long(search) ? NULL : search->visits) {
		uint64_t start = visit->address;
		bool is_call = visit->step.kind == FLOW_CALL;
		bool continues = visit->state == previous && start == end && !is_call;
		if (end < start)
			add_span(&table, end, start, NULL);
		end = start + MAX(visit->step.length, 1);
		if (continues)
			arrlast(table.spans).range.end.v = end;
		else
			add_state(&table, search->arch, start, end, visit->state);
		previous = is_call ? NULL : visit->state;
		if (is_call) {
			struct flow_state after = *visit->state;
			flow_call(search->arch, &after);
			add_state(&table, search->arch, start + 1, end, &after);
		}
	}
	if (end < search->bounds.end.v)
		add_span(&table, end, search->bounds.end.v, NULL);
	return table;
}

struct layout_table flow_from_entry(const struct frame_query *query)
{
	SEARCH(search, query, query->function);
	struct switches switches = { 0 };
	enter_function(&search);
	run_to_end(&search, &switches);
	enter_switch_cases(&search, &switches);
	return tabulate_from_entry(&search);
}

static bool is_straight(enum flow_kind kind)
{
	return kind == FLOW_NEXT || kind == FLOW_PADDING;
}

// A path that runs past a call that never returns reaches the next function's return,
// with the stack pointer that the call had. A function that calls has a frame, so that is not ours.
static bool is_own_return(const struct arch *arch, const struct flow_state *state)
{
	return flow_is_above_calls(arch, state) &&
	       (arch->lr == REG_NONE || symbolic_known(state->regs[arch->lr]));
}

// The state at the nearest return, in terms of the registers at the pc; or NULL.
static const struct flow_state *find_return(struct flow_search *search,
					    const struct frame_query *query)
{
	const struct arch *arch = query->arch;
	struct flow_state start = state_at_pc(query);
	flow_search_enter(search, query->pc.v, &start);
	bool straight = true;
	for (const struct visit *visit;
	     (visit = flow_search_peek(search)) && search->steps < MAX_STEPS_TO_RETURN;) {
		if (visit->state->calls && search->steps >= MAX_STEPS_PAST_CALLS) {
			flow_search_skip(search);
			continue;
		}
		enum flow_kind kind = flow_search_advance(search)->step.kind;
		// A few instructions and a computed jump are a call stub.
		bool stub = kind == FLOW_COMPUTED_JUMP && straight && search->steps <= FEW_STEPS &&
			    arch->lr != REG_NONE && !query->function.end.v &&
			    !is_table_jump(search, visit);
		if ((kind == FLOW_RETURN || kind == FLOW_MAYBE_RETURN || stub) &&
		    is_own_return(arch, visit->state))
			return visit->state;
		// What follows a switch's jump is taken for one of its cases.
		if (is_table_jump(search, visit))
			flow_search_enter(search, visit->address + visit->step.length,
					  visit->state);
		straight &= is_straight(kind);
	}
	return NULL;
}

// The result for the pc also holds for the code on the way, up to a call, if that left it alone.
struct layout_table flow_to_return(const struct frame_query *query, bool within_function)
{
	SEARCH(search, query, within_function ? query->function : whole_segment(query));
	const struct flow_state *state = find_return(&search, query);
	struct frame_layout found;
	const struct frame_layout *layout =
		state && frame_layout_from_return(query->arch, state, &found) ? &found : NULL;
	struct layout_table table = { 0 };
	uint64_t pc = query->pc.v;
	// A search that is short, or whose failure may be particular to the pc, is not shared.
	if (query->after_call || (state && !layout) || search.steps <= FEW_STEPS) {
		add_span(&table, pc - query->after_call, pc + !query->after_call, layout);
		return table;
	}
	table.steps = search.steps;
	HASH_SORT(search.visits, compare_visits);
	hash_each(visit, search.visits) {
		unsigned length = visit->step.kind == FLOW_CALL ? 1 : visit->step.length;
		if (visit->address == pc ||
		    (!visit->state->calls &&
		     (!layout || frame_layout_survives(query->arch, layout, visit->state))))
			add_span(&table, visit->address, visit->address + MAX(length, 1), layout);
	}
	return table;
}

struct block {
	uint64_t start;
	bool after_call; // Else the instruction before it, padding aside, never leads to it.
};

// A vector of the places at most @reach before the pc where a function could start. It is empty
// unless the pc is the start of an instruction.
static struct block *list_blocks(const struct frame_query *query, uint64_t reach)
{
	SEARCH(search, query, whole_segment(query));
	uint64_t pc = query->pc.v;
	uint64_t address = pc - MIN(pc - query->code.start.v, reach + RESYNC_BYTES);
	enum flow_kind previous = FLOW_STOP;
	struct block *blocks = NULL;
	struct flow_state scratch = { 0 };
	bool landed = false;
	while (address <= pc) {
		struct flow_step step = flow_search_decode(&search, address, &scratch);
		bool falls_in = is_straight(previous) || previous == FLOW_BRANCH ||
				previous == FLOW_MAYBE_RETURN;
		if (step.kind != FLOW_PADDING && !falls_in && pc - address <= reach)
			arrput(blocks, ((struct block){ address, previous == FLOW_CALL }));
		if (step.kind != FLOW_PADDING)
			previous = step.kind;
		landed = address == pc;
		address += step.length ? step.length : query->arch->lr == REG_NONE ? 1 : 4;
	}
	if (!landed)
		arrfree(blocks);
	return blocks;
}

// Whether a call in @state would find a frame, aligned as the ABI demands. The middle of a
// function, taken for an entry, fails this: the stack is already aligned there.
static bool is_ready_to_call(const struct arch *arch, const struct flow_state *state)
{
	struct symbolic sp = state->regs[arch->sp];
	return symbolic_is_offset_from(sp, arch->sp) && sp.offset < 0 &&
	       (sp.offset - arch_call_pushes(arch)) % CALL_ALIGNMENT == 0 &&
	       symbolic_known(state->slots[flow_return_register(arch)]);
}

// Whether the search's start sets up a frame before its first call, and leads to the pc.
static bool search_as_entry(struct flow_search *search, const struct frame_query *query)
{
	enter_function(search);
	const struct visit *visit = NULL;
	while (!visit || visit->step.kind != FLOW_CALL) {
		if (!flow_search_peek(search))
			return false;
		visit = flow_search_advance(search);
	}
	if (!is_ready_to_call(query->arch, visit->state))
		return false;
	run_to_end(search, &(struct switches){ 0 });
	hash_each(call, search->visits) {
		if (call->step.kind == FLOW_CALL &&
		    call->address + call->step.length == query->pc.v)
			return is_ready_to_call(query->arch, call->state);
	}
	return !query->after_call && flow_search_find(search, query->pc.v);
}

struct layout_table flow_from_prologue(const struct frame_query *query)
{
	struct block *blocks = list_blocks(query, PROLOGUE_REACH);
	struct layout_table table = { 0 };
	size_t steps = 0;
	// This is repeated for each site, and a function has far more instructions than calls.
	size_t most = query->after_call ? MAX_STEPS_TO_RETURN : MAX_STEPS_PAST_CALLS;
	for (size_t i = arrlenu(blocks); i-- && !table.spans && steps < most;) {
		struct link_range bounds = { { blocks[i].start },
					     { query->pc.v + PROLOGUE_REACH } };
		SEARCH(search, query, bounds);
		if (search_as_entry(&search, query))
			table = tabulate_from_entry(&search);
		steps += search.steps;
	}
	table.steps = 0; // It was checked for this pc only, so it must not be kept for others.
	arrfree(blocks);
	return table;
}

bool flow_follows_jump(const struct frame_query *query)
{
	struct block *blocks = list_blocks(query, 0);
	bool follows = blocks && !blocks[0].after_call;
	arrfree(blocks);
	return follows;
}

bool flow_is_dead_end(const struct frame_query *query)
{
	SEARCH(search, query, whole_segment(query));
	struct flow_step step = { FLOW_NEXT, 0, 0 };
	uint64_t address = query->pc.v;
	for (unsigned i = 0; i < FEW_STEPS && is_straight(step.kind); i++, address += step.length)
		step = flow_search_decode(&search, address, &(struct flow_state){ 0 });
	return step.length &&
	       (step.kind == FLOW_STOP || (step.kind == FLOW_CALL && !find_return(&search, query)));
}

bool flow_can_decode(const struct frame_query *query, struct link_addr address)
{
	SEARCH(search, query, query->function);
	return flow_search_decode(&search, address.v, &(struct flow_state){ 0 }).length;
}

// Run the search to its end, and merge the states at the exits. False if there are none.
static bool merge_exits(struct flow_search *search, struct flow_state *ret)
{
	bool found = false;
	while (flow_search_peek(search)) {
		const struct visit *visit = flow_search_advance(search);
		if (visit->step.kind != FLOW_RETURN && visit->step.kind != FLOW_COMPUTED_JUMP)
			continue;
		if (found)
			flow_merge(ret, visit->state);
		else
			*ret = *visit->state;
		found = true;
	}
	return found;
}

bool flow_is_near_handler_jump(const struct frame_query *query)
{
	struct flow_state state = { 0 };
	SEARCH(from_pc, query, query->function);
	flow_search_enter(&from_pc, query->pc.v, &state);
	if (!merge_exits(&from_pc, &state) || state.calls > 1)
		return false;
	SEARCH(from_entry, query, query->function);
	enter_function(&from_entry);
	return merge_exits(&from_entry, &state) && !symbolic_known(state.regs[query->arch->sp]);
}

bool flow_find_passed_local(const struct frame_query *query, uint8_t reg, int32_t *ret)
{
	SEARCH(search, query, query->function);
	enter_function(&search);
	while (flow_search_peek(&search)) {
		const struct visit *visit = flow_search_advance(&search);
		struct symbolic argument = visit->state->regs[reg];
		*ret = argument.offset - arch_call_pushes(query->arch);
		if (visit->step.kind == FLOW_CALL &&
		    symbolic_is_offset_from(argument, query->arch->sp))
			return true;
	}
	return false;
}

bool flow_find_stack_load(const struct frame_query *query, int32_t *ret)
{
	SEARCH(search, query, query->function);
	struct flow_state state = state_at_pc(query);
	uint64_t address = query->pc.v;
	for (unsigned i = 0; i < FEW_STEPS; i++) {
		struct flow_step step = flow_search_decode(&search, address, &state);
		for (unsigned reg = 0; is_straight(step.kind) && reg < REG_COUNT; reg++) {
			*ret = state.regs[reg].offset;
			if (state.regs[reg].kind == RECIPE_AT_REG &&
			    state.regs[reg].base == query->arch->sp)
				return true;
		}
		address += is_straight(step.kind) ? step.length : 0;
	}
	return false;
}
