// A sorted index of an image's code symbols.
#pragma once

#include "resolve/image/reader.h"

struct symbol {
	struct link_range range;
	const char *name; // As in the file, perhaps with a version. Belongs to the reader.
	bool is_stub; // The linker made it, to call @name.
};

struct symtab;

struct symtab *symtab_create(struct reader *reader);
void symtab_destroy(struct symtab *table);

// Whether there is more than the exported symbols.
bool symtab_is_full(const struct symtab *table);

/**
 * Find the function that covers @address. In a gap between symbols this fails;
 * it never guesses a neighbour. A symbol without a size covers its FDE, if it
 * has one, or else its first byte.
 */
bool symtab_find(struct symtab *table, struct link_addr address, struct symbol *ret);

/**
 * Where that fails, find a symbol without a size that must reach to @address: no other symbol and
 * no edge of an FDE or of a section is in between, and static functions have not been stripped.
 * Outside an FDE, its code must also lead that far.
 *
 * It is good for a name, but its start may be no function's entry.
 */
bool symtab_infer(struct symtab *table, struct link_addr address, struct symbol *ret);

// For code without a name: the start of its FDE, or else of the gap that no FDE or symbol covers.
struct link_addr symtab_unnamed_start(struct symtab *table, struct link_addr address);
