#include "resolve/unwind/go_rules.h"

#include "resolve/base/containers.h"

static enum frame_role role_of(const struct go_function *function)
{
	static const struct {
		const char *name;
		enum frame_role role;
		bool moves_sp; // The wrappers between Go's two ABIs have the same names.
	} roles[] = {
		{ "runtime.schedule", ROLE_GO_SCHEDULER, false },
		{ "runtime.systemstack_switch", ROLE_GO_SUSPENDED, false },
		{ "runtime.systemstack", ROLE_GO_SYSTEM_STACK, true },
		{ "runtime.asmcgocall", ROLE_GO_SYSTEM_STACK, true },
		{ "runtime.morestack", ROLE_GO_MORE_STACK, true },
		{ "runtime.cgocallback", ROLE_GO_CALLBACK, true },
	};
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (roles[i].moves_sp == function->moves_sp &&
		    strcmp(roles[i].name, function->name) == 0)
			return roles[i].role;
	}
	return ROLE_PLAIN;
}

static bool rule_from_table(const struct unwind_tables *tables, const struct go_function *function,
			    const struct frame_query *query, struct rule_draft *draft)
{
	const struct arch *arch = query->arch;
	struct link_addr address = { query->pc.v - query->after_call };
	int32_t size = gotab_frame_size(&tables->gotab, function, address);
	if (size < 0 || size > INT32_MAX / 2)
		return false;
	int32_t pushed = arch_call_pushes(arch);
	struct rule *rule = &draft->rule;
	// The caller was interrupted, and its link register was put in a frame of its own.
	rule->jumps_back = go_function_is_injected(function);
	int32_t injected = rule->jumps_back ? arch->go.injected_frame : 0;
	if (injected)
		draft->saved[rule->saved_count++] =
			(struct recipe)SAVED_AT_CFA(arch->lr, -injected);
	// Go code keeps no register for its caller but the goroutine and the frame pointer.
	rule->lost = ~(REG_BIT(arch->go.g) | (size ? 0 : REG_BIT(arch->fp)));
	rule->cfa = (struct recipe){ .kind = RECIPE_REG_PLUS,
				     .source = arch->sp,
				     .offset = size + pushed + injected };
	if (pushed || size)
		rule->return_address =
			(struct recipe)SAVED_AT_CFA(0, pushed ? -pushed : -size - injected);
	else
		rule->return_address =
			(struct recipe){ .kind = RECIPE_REG_PLUS, .source = arch->lr };
	if (pushed == 8 && size)
		draft->saved[rule->saved_count++] = (struct recipe)SAVED_AT_CFA(arch->fp, -16);
	return true;
}

// A blocked thread's registers are not captured, but asmcgocall also keeps the goroutine in its
// frame. That is the first thing that it loads when the C function returns.
static struct recipe locate_goroutine(const struct go_function *function,
				      const struct frame_query *query)
{
	const struct arch *arch = query->arch;
	int32_t offset;
	if (query->after_call && strcmp(function->name, "runtime.asmcgocall") == 0 &&
	    flow_find_stack_load(query, &offset))
		return (struct recipe)SAVED_AT_REG(0, arch->sp, offset);
	return (struct recipe){ .kind = RECIPE_REG_PLUS, .source = arch->go.g };
}

bool go_find_rule(struct unwind_tables *tables, const struct go_function *function,
		  const struct frame_query *query, struct rule_draft *ret)
{
	struct rule *rule = &ret->rule;
	enum frame_role role = role_of(function);
	// Go's own tracebacks end at its signal handler, but the kernel has saved what that
	// interrupted.
	bool is_handler = strcmp(function->name, "runtime.sigtramp") == 0;
	*rule = (struct rule){ .via = VIA_CFI, .outermost = function->outermost && !is_handler };
	// crosscall2 is called from C, and saves C's registers in a frame of its own making. So
	// does the handler on PowerPC.
	bool read_code = function->moves_sp || strcmp(function->name, "crosscall2") == 0 ||
			 (is_handler && arch_has_back_chain(query->arch));
	struct frame_layout layout;
	bool has_layout = !rule->outermost && read_code &&
			  unwind_tables_find_layout(tables, query, CODE_FROM_ENTRY, &layout);
	bool switched = function->moves_sp && !(has_layout && layout.on_entry_stack);

	// mcall never returns to the goroutine, which may by now run on another thread.
	rule->outermost |= switched && strcmp(function->name, "runtime.mcall") == 0;
	if (rule->outermost)
		return true;
	if (has_layout && (!switched || role == ROLE_PLAIN)) {
		rule_draft_from_layout(ret, &layout, layout.on_entry_stack);
		if (switched && query->arch->go.g)
			rule->goroutine = locate_goroutine(function, query);
		return true;
	}
	if (switched) {
		if (role == ROLE_PLAIN || !query->arch->go.g ||
		    !flow_can_decode(query, function->range.start))
			return (rule->outermost = role == ROLE_GO_MORE_STACK);
		rule->goroutine = locate_goroutine(function, query);
	}
	rule->role = (uint8_t)role;
	return rule_from_table(tables, function, query, ret);
}
