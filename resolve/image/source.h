// Files, lines and inlined calls from DWARF.
#pragma once

#include "resolve/image/die_names.h"
#include "resolve/image/naming.h"
#include "resolve/image/reader.h"

struct source;

// Whether the libdw in use reads split DWARF from a package, which is FILE.dwp beside FILE.
bool source_packages_supported(void);

// NULL if the image has no DWARF. Strings go into @pool.
struct source *source_create(struct reader *reader, struct strings *pool);
void source_destroy(struct source *source);

/**
 * Fill @frames, which holds MAX_INLINE_DEPTH, innermost first, and return how many there are.
 * The last one's function is left NULL, for the symbol to supply.
 */
size_t source_find(struct source *source, struct link_addr address, struct source_frame *frames);

// The same, and the function or inlined call of each frame, which is empty if there is none.
size_t source_find_scopes(struct source *source, struct link_addr address,
			  struct source_frame *frames, Dwarf_Die *scopes);

const struct reader *source_reader(const struct source *source);

struct source_function {
	struct link_range range; // The piece of its code that was asked about.
	enum name_quality quality;
	Dwarf_Die die;
};

// The function that holds @address, not counting those inlined into it.
bool source_find_function(struct source *source, struct link_addr address,
			  struct source_function *ret);
const char *source_function_name(struct source *source, struct source_function *function);
