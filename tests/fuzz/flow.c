#include "resolve/arch/flow.h"

#include "tests/fuzz/fuzz.h"

#define START 0x1000

static void check(struct layout_table table, const struct frame_query *query)
{
	const struct frame_layout *layout;
	if (layout_table_find(&table, query, &layout) && layout) {
		assert(layout->rule.cfa.kind != RECIPE_UNKNOWN && !layout->rule.cfa.expression);
		assert(layout->rule.saved_count <= MAX_SAVED_REGS);
	}
	layout_table_release(&table);
}

FUZZ(input)
{
	const struct arch *arch = take_arch(input);
	struct frame_query query = { .arch = arch, .pc = { START + cursor_uint(input, 1) } };
	uint64_t flags = cursor_uint(input, 1);
	query.code = (struct code){ take_rest(input), { START } };
	query.after_call = flags & 1;
	// A symbol's size can be wrong.
	if (flags & 2)
		query.function = (struct link_range){ { START }, { START + flags * 2 } };
	check(flow_from_entry(&query), &query);
	check(flow_to_return(&query, flags & 4), &query);
	check(flow_from_prologue(&query), &query);
	flow_follows_jump(&query);
	flow_is_dead_end(&query);
	flow_is_near_handler_jump(&query);
	flow_find_stack_load(&query, &(int32_t){ 0 });
	struct stub stub;
	if (arch->read_stub && arch->read_stub(arch, query.code, START, &stub))
		assert(stub.size > 0);
}
