#include "resolve/runtime/v8/functions.h"

#include "resolve/runtime/v8/heap.h"

#define MAX_INLINE_NAMES 75 // From this many variables on, a scope keeps their names in a table.
#define SITE_BITS 13

enum {
	SCOPE_VARIABLE_COUNT = 24,
	UNCOMPILED_START = 16,
	DEBUG_INFO_SCRIPT = 24,
	INTERPRETER_DATA_BYTECODE = 8,
};

// The bits of a ScopeInfo's flags.
enum {
	SCOPE_TYPE = 15,
	HAS_CLASS_VARIABLE = 1 << 10,
	HAS_FUNCTION_NAME = 3 << 12,
	HAS_INFERRED_NAME = 1 << 14,
};

struct v8_known_site {
	struct v8_source_frame frame;
	uint64_t epoch;
	struct site *site;
};

// Its name is NULL if it could not be read, and empty if the function has none.
struct description {
	const char *name;
	int32_t start;
};

// An optional name may be a small integer or undefined instead.
static const char *read_name(struct v8 *v8, uint64_t name)
{
	if (v8_is_smi(name))
		return "";
	int32_t type = v8_type(v8, name);
	return type >= v8->layout.type.first_nonstring ? "" : v8_text(v8, name);
}

// A scope's fields follow its variables, and its flags say which it has.
struct scope_fields {
	uint64_t name, inferred_name, start; // Small integers where it has none.
};

static struct scope_fields read_scope(struct v8 *v8, uint64_t scope)
{
	const typeof(v8->layout.scope) *layout = &v8->layout.scope;
	uint32_t flags = v8_field32(v8, scope, layout->flags);
	int64_t variables = (uint32_t)v8_smi(v8_field(v8, scope, SCOPE_VARIABLE_COUNT));
	int64_t index = 1 + layout->first_variable + variables;
	index += variables < MAX_INLINE_NAMES ? variables : 1;
	index += (int32_t)(flags & SCOPE_TYPE) == layout->module_type;
	index += !!(flags & HAS_CLASS_VARIABLE);
	struct scope_fields fields = { 0 };
	if (flags & HAS_FUNCTION_NAME) {
		fields.name = v8_field(v8, scope, index * V8_WORD);
		index += 2;
	}
	if (flags & HAS_INFERRED_NAME)
		fields.inferred_name = v8_field(v8, scope, index++ * V8_WORD);
	fields.start = v8_field(v8, scope, layout->start ?: index * V8_WORD);
	return fields;
}

int32_t v8_function_start(struct v8 *v8, uint64_t shared)
{
	uint64_t scope = v8_field(v8, shared, v8->layout.shared.name);
	if (v8_type(v8, scope) == v8->layout.type.scope)
		return v8_smi(read_scope(v8, scope).start);
	return (int32_t)v8_field32(v8, v8_field(v8, shared, v8->layout.shared.data),
				   UNCOMPILED_START);
}

uint64_t v8_function_script(struct v8 *v8, uint64_t shared)
{
	uint64_t script = v8_field(v8, shared, v8->layout.shared.script);
	if (v8_type(v8, script) == v8->layout.type.debug_info)
		script = v8_field(v8, script, DEBUG_INFO_SCRIPT);
	return v8_type(v8, script) == v8->layout.type.script ? script : 0;
}

static struct description describe(struct v8 *v8, uint64_t shared)
{
	if (v8_type(v8, shared) != v8->layout.type.shared)
		return (struct description){ 0 };
	uint64_t name = v8_field(v8, shared, v8->layout.shared.name);
	if (v8_type(v8, name) != v8->layout.type.scope)
		return (struct description){ v8_function_script(v8, shared) ? NULL
									    : read_name(v8, name),
					     -1 };
	struct scope_fields fields = read_scope(v8, name);
	struct description description = { v8_is_smi(fields.start) ? read_name(v8, fields.name)
								   : NULL,
					   v8_smi(fields.start) };
	if (description.name && !description.name[0])
		description.name = read_name(v8, fields.inferred_name);
	return description;
}

static uint64_t unwrap_bytecode(struct v8 *v8, uint64_t data)
{
	if (v8_type(v8, data) == v8->layout.type.interpreter_data)
		data = v8_field(v8, data, INTERPRETER_DATA_BYTECODE);
	return v8_type(v8, data) == v8->layout.type.bytecode ? data : 0;
}

uint64_t v8_baseline_bytecode(struct v8 *v8, uint64_t code)
{
	return unwrap_bytecode(v8, v8_field(v8, code, v8->layout.code.data));
}

uint64_t v8_function_bytecode(struct v8 *v8, uint64_t shared)
{
	if (v8_type(v8, shared) != v8->layout.type.shared)
		return 0;
	uint64_t data = v8_field(v8, shared, v8->layout.shared.data);
	return v8_type(v8, data) == v8->layout.type.code ? v8_baseline_bytecode(v8, data)
							 : unwrap_bytecode(v8, data);
}

static struct v8_function_identity read_identity(struct v8 *v8, uint64_t shared)
{
	const struct v8_layout *layout = &v8->layout;
	if (v8_type(v8, shared) != layout->type.shared)
		return (struct v8_function_identity){ 0 };
	return (struct v8_function_identity){ v8_field(v8, shared, layout->shared.data),
					      v8_field(v8, shared, layout->shared.name),
					      v8_field(v8, shared, layout->shared.script) };
}

static uint64_t position_table(struct v8 *v8, const struct v8_function *function)
{
	return v8_field(v8, function->bytecode, v8->layout.bytecode.positions);
}

static bool is_unchanged(struct v8 *v8, struct v8_function *function)
{
	if (function->age.checked_at >= v8->sampled_at)
		return true;
	struct v8_function_identity now = read_identity(v8, function->shared);
	struct v8_function_identity *then = &function->identity;
	// Baseline code takes the place of its bytecode. Positions may be collected late.
	if (now.scope != then->scope || now.script != then->script ||
	    (now.data != then->data &&
	     v8_function_bytecode(v8, function->shared) != function->bytecode) ||
	    (!function->positions && position_table(v8, function) != function->position_table) ||
	    (function->script && !v8_script_is_unchanged(v8, function->script)))
		return false;
	then->data = now.data;
	function->age.checked_at = v8->read_at;
	return true;
}

// False if it has a script that cannot be read.
static bool find_script(struct v8 *v8, struct v8_function *function)
{
	function->script = v8_script_recall(v8, function->identity.script);
	if (function->script && function->script->is_file &&
	    v8_script_is_unchanged(v8, function->script))
		return true;
	uint64_t script = v8_function_script(v8, function->shared);
	function->script = v8_script_find(v8, script);
	return function->script || !script;
}

static bool read_function(struct v8 *v8, struct v8_function *function)
{
	uint64_t shared = function->shared;
	struct description first = describe(v8, shared);
	if (!first.name)
		return false;
	function->identity = read_identity(v8, shared);
	function->bytecode = v8_function_bytecode(v8, shared);
	function->position_table = position_table(v8, function);
	function->positions = v8_positions_read(v8, function->position_table);
	function->age = (struct v8_age){ clock_now(), INT64_MIN };
	if (!find_script(v8, function))
		return false;
	function->start = first.start;
	// A name that the collector moved while it was read could be any of the program's strings.
	memory_refresh(&v8->runtime.memory);
	struct description second = describe(v8, shared);
	if (!second.name || strcmp(first.name, second.name) != 0 || first.start != second.start ||
	    position_table(v8, function) != function->position_table || !is_unchanged(v8, function))
		return false;
	// The line keeps a script's many anonymous functions apart.
	function->name = function->script && !first.name[0]
				 ? strings_format(&v8->names, "(anonymous:%u)",
						  v8_script_line(v8, function->script, first.start))
				 : first.name;
	return true;
}

static void function_destroy(struct v8_function *function)
{
	arrfree(function->positions);
	free(function);
}

void v8_forget_functions(struct v8 *v8)
{
	HASH_CLEAR(by_shared, v8->by_shared);
	HASH_CLEAR(by_bytecode, v8->by_bytecode);
	vec_each(function, v8->functions)
		function_destroy(*function);
	arrfree(v8->functions);
}

// @function has been found in the place of @earlier, which may be NULL.
static void note_replacement(struct v8 *v8, const struct v8_function *earlier,
			     const struct v8_function *function)
{
	if (earlier && earlier->script && function->script &&
	    earlier->script->identity.id != function->script->identity.id &&
	    earlier->start == function->start && strcmp(earlier->name, function->name) != 0)
		v8->twin_seen_at = v8->read_at;
}

static struct v8_function *load(struct v8 *v8, uint64_t shared)
{
	struct v8_function *function = XCNEW(struct v8_function);
	function->shared = shared;
	if (!read_function(v8, function)) {
		function_destroy(function);
		return NULL;
	}
	struct v8_function *replaced;
	arrput(v8->functions, function);
	HASH_REPLACE(by_shared, v8->by_shared, shared, sizeof(shared), function, replaced);
	note_replacement(v8, replaced, function);
	HASH_REPLACE(by_bytecode, v8->by_bytecode, bytecode, sizeof(function->bytecode), function,
		     replaced);
	note_replacement(v8, replaced, function);
	v8->cached_bytes +=
		sizeof(*function) + arrcap(function->positions) * sizeof(*function->positions);
	return function;
}

static struct v8_function *find_unchanged(struct v8 *v8, uint64_t shared)
{
	struct v8_function *function;
	HASH_FIND(by_shared, v8->by_shared, &shared, sizeof(shared), function);
	return function && is_unchanged(v8, function) ? function : NULL;
}

struct v8_function *v8_function_find(struct v8 *v8, uint64_t shared)
{
	return find_unchanged(v8, shared) ?: load(v8, shared);
}

struct v8_function *v8_function_find_with(struct v8 *v8, uint64_t shared, uint64_t bytecode)
{
	struct v8_function *function = find_unchanged(v8, shared);
	if (!function || function->bytecode != bytecode)
		function = v8_function_bytecode(v8, shared) == bytecode ? load(v8, shared) : NULL;
	return function && function->bytecode == bytecode && !function->script == !bytecode
		       ? function
		       : NULL;
}

struct v8_function *v8_function_recall(const struct v8 *v8, uint64_t bytecode)
{
	struct v8_function *function;
	HASH_FIND(by_bytecode, v8->by_bytecode, &bytecode, sizeof(bytecode), function);
	return function;
}

int32_t v8_function_position(const struct v8_function *function, int32_t offset)
{
	return function->positions && offset >= -1
		       ? v8_positions_find(function->positions, offset, function->start).offset
		       : -1;
}

struct site *v8_function_site(struct v8 *v8, const struct v8_function *function, int32_t position)
{
	struct v8_script *script = function->script;
	if (!v8->sites)
		v8->sites = XCNEWVEC(struct v8_known_site, 1 << SITE_BITS);
	uint64_t key = (uintptr_t)function + (uint32_t)position;
	struct v8_known_site *known =
		&v8->sites[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SITE_BITS)];
	uint64_t epoch = catalog_epoch_number(v8->runtime.catalog);
	if (known->frame.function != function || known->frame.position != position ||
	    known->epoch != epoch)
		*known = (struct v8_known_site){
			{ function, position },
			epoch,
			runtime_site(&v8->runtime, function->name, script ? script->file : NULL,
				     script ? v8_script_line(v8, script, position) : 0)
		};
	return known->site;
}
