#include "resolve/runtime/go/places.h"

#include <ctype.h>

#include "resolve/base/containers.h"

#define RUNTIME "runtime."
#define MAX_FRAME_BYTES (1 << 30)

struct known_place {
	uint64_t key;
	struct go_place place;
	UT_hash_handle hh;
};

struct go_plugin {
	const struct image *image;
	bool is_go;
	struct gotab table;
};

// NULL if @image is not of Go. The result lasts until the next call.
static const struct gotab *table_of(struct go_places *places, const struct image *image)
{
	if (image == places->program->runtime.memory.module->image)
		return &places->program->table;
	vec_each(plugin, places->plugins) {
		if (plugin->image == image)
			return plugin->is_go ? &plugin->table : NULL;
	}
	struct go_plugin plugin = { .image = image };
	plugin.is_go = go_open_table(image, &plugin.table);
	arrput(places->plugins, plugin);
	return plugin.is_go ? &arrlast(places->plugins).table : NULL;
}

// Of the runtime's functions, tracebacks have only those that a program can call, and panics.
static bool is_internal(const char *name)
{
	if (!string_starts_with(name, RUNTIME))
		return !strchr(name, '.');
	const char *first = name + strlen(RUNTIME);
	bool is_exported = isupper((unsigned char)first[strspn(first, "(*")]) &&
			   isupper((unsigned char)strrchr(name, '.')[1]);
	return !is_exported && strcmp(first, "gopanic") != 0;
}

static bool is_hidden(const struct go_places *places, const struct gotab *table,
		      const struct go_function *function, struct link_addr address)
{
	struct source_frame levels[MAX_INLINE_DEPTH];
	size_t count = gotab_source(table, function, address, levels);
	for (size_t i = 0; i + 1 < count; i++) {
		if (!is_internal(levels[i].function))
			return false;
	}
	return is_internal(function->name) ||
	       (function->id && function->id == places->program->wrapper_id);
}

// A goroutine that has left for the system stack is said to be at a place in this dummy function,
// from which nothing was called.
static bool is_in_dummy(const struct go_program *program, uint64_t pc)
{
	struct go_function function;
	struct link_addr address =
		module_link_addr(program->runtime.memory.module, (struct live_addr){ pc });
	return gotab_find(&program->table, address, &function) &&
	       strcmp(function.name, "runtime.systemstack_switch") == 0;
}

static struct go_place look_up(struct go_places *places, uint64_t pc, bool exact)
{
	exact |= is_in_dummy(places->program, pc);
	struct location at = *space_locate(places->program->runtime.memory.space,
					   (struct live_addr){ pc - !exact });
	const struct image *image = at.module && at.site ? at.site->image : NULL;
	const struct gotab *table = image ? table_of(places, image) : NULL;
	struct go_function function;
	if (!table || !gotab_find(table, at.site->address, &function))
		return (struct go_place){ .frame_size = -1 };
	const char *name = function.name;
	int32_t size = gotab_frame_size(table, &function, at.site->address);
	// cgocallback's frame on a goroutine's stack is laid out as if it had not switched there.
	bool switched = function.moves_sp && strcmp(name, "runtime.cgocallback") != 0;
	return (struct go_place){
		.frame = { { pc }, at.site, at.module, VIA_CFI, exact, .cfa = 0 },
		.frame_size = switched || size > MAX_FRAME_BYTES ? -1 : size,
		.is_outermost = function.outermost,
		.is_injected = go_function_is_injected(&function),
		.can_be_returned_to =
			function.outermost || image_ends_call(image, at.site->address),
		.is_hidden = is_hidden(places, table, &function, at.site->address),
		.starts_system_goroutine = string_starts_with(name, RUNTIME) &&
					   !string_has_word("runtime.main runtime.corostart", name),
	};
}

const struct go_place *go_places_find(struct go_places *places, uint64_t pc, bool exact)
{
	static const struct go_place nowhere = { .frame_size = -1 };
	if (pc > INT64_MAX)
		return &nowhere;
	uint64_t key = pc << 1 | exact;
	struct known_place *known;
	HASH_FIND(hh, places->known, &key, sizeof(key), known);
	if (!known) {
		known = XNEW(struct known_place);
		*known = (struct known_place){ key, .place = look_up(places, pc, exact) };
		HASH_ADD(hh, places->known, key, sizeof(key), known);
	}
	return &known->place;
}

void go_places_release(struct go_places *places)
{
	hash_release(places->known, free);
	arrfree(places->plugins);
}
