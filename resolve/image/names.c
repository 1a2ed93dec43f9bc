#include "resolve/image/names.h"

#include <inttypes.h>

#include "resolve/base/containers.h"
#include "resolve/image/demangle.h"
#include "resolve/image/gotab.h"
#include "resolve/image/plt.h"
#include "resolve/image/sections.h"
#include "resolve/image/source.h"
#include "resolve/image/symtab.h"
#include "resolve/image/variables.h"

struct names {
	const struct image *image;
	struct reader *reader;
	struct strings pool;
	struct symtab *symtab;
	struct variables variables;
	bool is_go;
	struct gotab gotab;
	bool ada_sought, has_ada;
	bool source_tried;
	struct source *source;
	bool changed;
	struct naming_strings *shared_pool; // Gets @pool at the end, for the namings that remain.
};

// A naming in the making.
struct draft {
	const char *raw_symbol; // As in the file. NULL for a stub.
	const char *symbol;
	const char *function;
	struct link_range range;
	size_t count;
	struct source_frame frames[MAX_INLINE_DEPTH];
};

static bool is_cut_short(const struct image *image, Elf *elf)
{
	GElf_Ehdr header;
	return gelf_getehdr(elf, &header) && header.e_shoff &&
	       header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > image->bytes.size;
}

static void complain_of_go(struct names *names, const char *loss, const char *part)
{
	struct go_release release;
	if (gotab_release_name(names->image, names->reader->elf, &release))
		reader_complain(names->reader,
				"%s without DWARF: the %s of %s is damaged, or has a layout that "
				"livestack does not know",
				loss, part, release.name);
}

struct names *names_create(const struct image *image, const struct debug_search *search)
{
	struct names *names = XCNEW(struct names);
	names->image = image;
	names->shared_pool = XCNEW(struct naming_strings);
	names->shared_pool->holds = 1;
	names->reader = reader_create(image, search);
	if (is_cut_short(image, names->reader->elf))
		reader_complain(names->reader, "the file is cut short: its sections are missing");
	names->symtab = symtab_create(names->reader);
	names->is_go = gotab_open(image, names->reader->elf, &names->gotab);
	if (!names->is_go)
		complain_of_go(names, "no lines, and no names if stripped,", "function table");
	else if (!names->gotab.function_data.size)
		complain_of_go(names, "no inlined frames", "module data");
	return names;
}

void names_destroy(struct names *names)
{
	if (!names)
		return;
	source_destroy(names->source);
	variables_release(&names->variables);
	symtab_destroy(names->symtab);
	reader_destroy(names->reader);
	names->shared_pool->pool = names->pool;
	naming_strings_drop(names->shared_pool);
	free(names);
}

static const char *pooled(struct names *names, const char *text)
{
	return text ? strings_add(&names->pool, text) : NULL;
}

// The result refers to nothing in the file.
static struct naming *finish(struct names *names, struct naming *naming)
{
	naming->symbol = pooled(names, naming->symbol);
	for (size_t i = 0; i < naming->count; i++) {
		naming->frames[i].function = pooled(names, naming->frames[i].function);
		naming->frames[i].file = pooled(names, naming->frames[i].file);
	}
	naming->strings = names->shared_pool;
	names->shared_pool->holds++;
	return naming;
}

static bool name_from_plt(struct names *names, struct link_addr address, struct draft *draft)
{
	struct plt_entry entry;
	struct symbol resolver;
	if (!plt_find(names->image, names->reader->elf, address, &entry))
		return false;
	if (!entry.target && symtab_find(names->symtab, entry.resolver, &resolver))
		entry.target = resolver.name;
	if (!entry.target || !entry.target[0])
		return false;
	draft->symbol = draft->function =
		strings_format(&names->pool, "%s@plt", demangle_symbol(&names->pool, entry.target));
	draft->range = entry.range;
	return true;
}

// In 32-bit PowerPC code, gold adds an input file's number and an offset: "3:read+8000".
static const char *callee_of_stub(struct names *names, const char *name)
{
	size_t digits = strspn(name, "0123456789");
	const char *plus = strchr(name, '+');
	if (!digits || name[digits] != ':' || !plus)
		return name;
	name += digits + 1;
	return strings_format(&names->pool, "%.*s", (int)(plus - name), name);
}

static void use_symbol(struct names *names, struct draft *draft)
{
	draft->symbol = demangle_symbol(&names->pool, draft->raw_symbol);
	draft->function = demangle_origin(&names->pool, draft->raw_symbol);
}

// Call the function @name, but keep the ".cold" or the like of its symbol.
static void use_name(struct names *names, struct draft *draft, const char *name)
{
	const char *suffix = demangle_suffix(draft->raw_symbol);
	draft->function = name;
	draft->symbol = strings_format(&names->pool, "%s%s", name, suffix[0] == '.' ? suffix : "");
}

// Without DWARF, only the use of GNAT's runtime shows that "kiln__cool" is Ada's.
static const char *ada_name(struct names *names, const char *symbol)
{
	if (!string_starts_with(symbol, "_ada_") && (symbol[0] == '_' || !strstr(symbol, "__")))
		return NULL;
	if (!names->ada_sought)
		names->has_ada = section_symbols_mention(names->reader->elf, "__gnat_");
	names->ada_sought = true;
	return names->has_ada ? demangle_ada(&names->pool, symbol) : NULL;
}

static void name_from_symbols(struct names *names, struct link_addr address, struct draft *draft)
{
	struct symbol symbol;
	bool found = symtab_find(names->symtab, address, &symbol);
	// mold gives PLT entries symbols of its own, such as read$plt.
	if ((!found || strstr(symbol.name, "$plt")) && name_from_plt(names, address, draft))
		return;
	if (!found || symbol.range.start.v == symbol.range.end.v)
		found |= symtab_infer(names->symtab, address, &symbol);
	if (!found)
		return;
	draft->range = symbol.range;
	if (symbol.is_stub) {
		const char *callee =
			demangle_symbol(&names->pool, callee_of_stub(names, symbol.name));
		draft->symbol = draft->function = strings_format(&names->pool, "%s@plt", callee);
		return;
	}
	draft->raw_symbol = symbol.name;
	const char *ada = ada_name(names, symbol.name);
	if (ada)
		use_name(names, draft, ada);
	else
		use_symbol(names, draft);
}

static void improve_symbol(struct names *names, struct source_function *function,
			   struct draft *draft)
{
	// DWARF knows the language, so ada_name() need not guess.
	use_symbol(names, draft);
	bool still_mangled = demangle_applies(draft->raw_symbol) &&
			     string_starts_with(draft->raw_symbol, draft->function);
	if (function->quality == NAME_ONLY_READABLE || still_mangled)
		use_name(names, draft, source_function_name(names->source, function));
	else if (function->quality == NAME_OF_CLOSURE)
		draft->function = source_function_name(names->source, function);
}

static void add_lines(struct names *names, struct link_addr address, struct draft *draft)
{
	if (!names->source_tried)
		names->source = source_create(names->reader, &names->pool);
	names->source_tried = true;
	if (!names->source)
		return;
	draft->count = source_find(names->source, address, draft->frames);
	struct source_function function;
	if (!source_find_function(names->source, address, &function))
		return;
	if (draft->symbol) {
		if (draft->raw_symbol && function.quality != NAME_MISSING)
			improve_symbol(names, &function, draft);
	} else if (names->image->arch->has_descriptors) {
		// A debug file by itself has empty descriptors, so its symbols lead to no code.
		draft->symbol = draft->function = source_function_name(names->source, &function);
		draft->range = function.range;
	} else {
		reader_complain(names->reader,
				"some names are missing: its symbol table is stripped or damaged");
	}
}

static bool name_from_go(struct names *names, struct link_addr address, bool with_lines,
			 struct draft *draft)
{
	struct go_function function;
	if (!names->is_go || !gotab_find(&names->gotab, address, &function))
		return false;
	draft->symbol = draft->function = function.name;
	draft->range = function.range;
	if (with_lines)
		draft->count = gotab_source(&names->gotab, &function, address, draft->frames);
	if (!draft->count) {
		// The line is an inlined function's, and must not pass for this one's.
		complain_of_go(names, "no inlined frames", "function table");
		draft->frames[draft->count++] = (struct source_frame){ 0 };
		add_lines(names, address, draft);
	}
	return true;
}

struct naming *names_find(struct names *names, struct link_addr address, bool with_lines)
{
	struct draft draft = { .count = 1 };
	if (!names->changed && !name_from_go(names, address, with_lines, &draft)) {
		name_from_symbols(names, address, &draft);
		if (with_lines)
			add_lines(names, address, &draft);
	}
	// Addresses without a name are grouped by function all the same.
	struct link_addr start = draft.symbol || names->changed
					 ? address
					 : symtab_unnamed_start(names->symtab, address);
	if (names->changed || !reader_intact(names->reader)) {
		names->changed = true;
		draft = (struct draft){ .count = 1 };
	}
	if (!draft.symbol)
		draft.function =
			strings_format(&names->pool, "%s+0x%" PRIx64, names->image->name, start.v);
	draft.frames[draft.count - 1].function = draft.function;
	return finish(names, naming_new(draft.symbol, draft.range, draft.frames, draft.count));
}

struct naming *names_find_variable(struct names *names, struct link_addr address)
{
	struct symbol symbol = { 0 };
	const char *name = NULL;
	if (!names->changed && variables_find(&names->variables, names->reader, address, &symbol))
		name = demangle_symbol(&names->pool, symbol.name);
	names->changed |= !reader_intact(names->reader);
	name = names->changed ? NULL : name;
	struct source_frame frame = { .function = name ? name : names->image->name };
	return finish(names, naming_new(name, symbol.range, &frame, 1));
}

struct names_status names_status(const struct names *names)
{
	if (names->changed)
		return (struct names_status){ DETAIL_NONE,
					      "the file changed while it was being read" };
	enum name_detail detail = names->is_go			  ? DETAIL_GO_TABLE
				  : names->source		  ? DETAIL_DWARF
				  : symtab_is_full(names->symtab) ? DETAIL_SYMBOLS
				  : names->reader->module	  ? DETAIL_EXPORTS
								  : DETAIL_NONE;
	return (struct names_status){ detail, names->reader->problem };
}

struct source *names_source(const struct names *names)
{
	return names->changed ? NULL : names->source;
}
