#include "resolve/values/scope_variables.h"

#include <dwarf.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/memory_stream.h"
#include "resolve/base/scoped.h"
#include "resolve/values/prologue.h"
#include "resolve/values/types.h"
#include "resolve/values/value_text.h"

#define MAX_VARIABLES 256 // In one frame.
#define MAX_NESTING 64
#define MAX_NAME_LENGTH 200

struct listing {
	const struct activation *activation;
	struct strings *pool;
	struct variable *variables; // A vector.
	bool frame_is_unset;
	unsigned depth, line; // Of the function, inlined or not, that is being listed.
};

// Its place in the frame holds what some earlier call has left there.
static bool is_unset(const struct listing *listing, Dwarf_Die *die, bool is_argument)
{
	return listing->frame_is_unset || (!is_argument && listing->line &&
					   die_number(die, DW_AT_decl_line, 0) > listing->line);
}

static void read_value(struct listing *listing, Dwarf_Die *die, struct variable *variable)
{
	Dwarf_Die type;
	struct object object;
	variable->missing = type_of(die, &type) ? object_locate(listing->activation, die,
								type_size(&type), &object)
						: MISSING_UNSUPPORTED;
	if (!variable->missing && object.in_frame && is_unset(listing, die, variable->is_argument))
		variable->missing = MISSING_NOT_STORED;
	if (variable->missing)
		return;
	SCOPED(free_pointer) char *text = NULL;
	size_t size = 0;
	FILE *stream = memory_stream_open(&text, &size);
	variable->missing = value_write(stream, &object, &type);
	memory_stream_close(stream);
	variable->value = variable->missing ? NULL : strings_add(listing->pool, text);
}

static void add_variable(struct listing *listing, Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	const char *name = die_string(die, DW_AT_name);
	bool is_argument = tag == DW_TAG_formal_parameter;
	// "this" is artificial too, but is of more use than __func__.
	bool is_local = tag == DW_TAG_variable && !dwarf_hasattr(die, DW_AT_declaration) &&
			!dwarf_hasattr_integrate(die, DW_AT_artificial);
	if (!name || !name[0] || (!is_argument && !is_local) ||
	    arrlen(listing->variables) >= MAX_VARIABLES)
		return;
	SCOPED(free_pointer) char *type = type_name_of(die);
	struct variable variable = {
		.name = strings_add_bytes(listing->pool, name, strnlen(name, MAX_NAME_LENGTH)),
		.type = strings_add(listing->pool, type),
		.depth = listing->depth,
		.is_argument = is_argument,
	};
	if (clock_now() <= listing->activation->deadline)
		read_value(listing, die, &variable);
	if (!variable.value && clock_now() > listing->activation->deadline)
		variable.missing = MISSING_LATE;
	arrput(listing->variables, variable);
}

static bool find_origin(Dwarf_Die *die, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), ret);
}

static bool has_instance(Dwarf_Die *scope, Dwarf_Die *declared, Dwarf_Die *ret)
{
	for (int end = dwarf_child(scope, ret); !end; end = dwarf_siblingof(ret, ret)) {
		if (die_declaration(ret).addr == die_declaration(declared).addr)
			return true;
	}
	return false;
}

// gcc wraps the variables of some inlined functions in a block that the source does not have.
static bool has_instance_in_block(Dwarf_Die *scope, Dwarf_Die *declared)
{
	Dwarf_Die block, instance;
	for (int end = dwarf_child(scope, &block); !end; end = dwarf_siblingof(&block, &block)) {
		if (dwarf_tag(&block) == DW_TAG_lexical_block &&
		    has_instance(&block, declared, &instance))
			return true;
	}
	return false;
}

// An inlined function or a clone has its variables in an order of its own, and may lack some.
static void add_own_variables(struct listing *listing, Dwarf_Die *scope)
{
	Dwarf_Die origin, die, instance;
	bool has_origin = find_origin(scope, &origin);
	unsigned seen = 0;
	for (int end = !has_origin || dwarf_child(&origin, &die); !end && seen++ < MAX_VARIABLES;
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if ((tag == DW_TAG_formal_parameter || tag == DW_TAG_variable) &&
		    !has_instance_in_block(scope, &die))
			add_variable(listing,
				     has_instance(scope, &die, &instance) ? &instance : &die);
	}
	for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if ((tag == DW_TAG_formal_parameter || tag == DW_TAG_variable) &&
		    (!has_origin || !has_instance(&origin, &die, &instance)))
			add_variable(listing, &die);
	}
}

static bool holds_pc(Dwarf_Die *block, uint64_t pc)
{
	// One without addresses is part of its parent.
	return (!dwarf_hasattr(block, DW_AT_low_pc) && !dwarf_hasattr(block, DW_AT_ranges)) ||
	       dwarf_haspc(block, pc) > 0;
}

// The innermost block comes first, since its names hide the others.
static void add_scope(struct listing *listing, Dwarf_Die *scope, unsigned nesting)
{
	Dwarf_Die die;
	for (int end = dwarf_child(scope, &die); !end && nesting < MAX_NESTING;
	     end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_lexical_block &&
		    holds_pc(&die, listing->activation->pc))
			add_scope(listing, &die, nesting + 1);
	}
	add_own_variables(listing, scope);
}

const struct variable *scope_variables_read(const struct activation *activation,
					    struct link_addr address, struct variable_store *store)
{
	struct listing listing = { .activation = activation,
				   .pool = &store->pool,
				   .frame_is_unset = prologue_is_outside_body(activation) };
	struct source_frame levels[MAX_INLINE_DEPTH];
	Dwarf_Die scopes[MAX_INLINE_DEPTH];
	size_t count = source_find_scopes(activation->source, address, levels, scopes);
	for (size_t level = 0; level < count; level++) {
		listing.depth = (unsigned)(count - 1 - level);
		listing.line = levels[level].line;
		if (scopes[level].addr)
			add_scope(&listing, &scopes[level], 0);
	}
	return variable_store_keep(store, listing.variables);
}
