// The names of functions as DWARF describes them, with their namespaces, classes and closures.
#pragma once

#include <elfutils/libdw.h>

#include "resolve/base/strings.h"

// Zero-initialise all but @pool, which gets the names.
struct die_names {
	struct strings *pool;
	struct die_name *known; // A hash map.
};

void die_names_release(struct die_names *names);

// The name of a subprogram or an inlined call. Never NULL.
const char *die_names_find(struct die_names *names, Dwarf_Die *function);

// How that name compares with the function's symbol.
enum name_quality {
	NAME_MISSING,
	NAME_ORDINARY, // The symbol is as good, if it can be demangled.
	NAME_OF_CLOSURE, // The symbol may not tell it from its siblings.
	NAME_ONLY_READABLE, // The language encodes its symbols in a way of its own.
};

enum name_quality die_names_quality(struct die_names *names, Dwarf_Die *function);

// The entry that declares @die: the end of its chain of origins and specifications.
Dwarf_Die die_declaration(Dwarf_Die *die);

// An attribute of @die or of its declaration.
unsigned die_number(Dwarf_Die *die, unsigned attribute, unsigned missing);
const char *die_string(Dwarf_Die *die, unsigned attribute);
