// DWARF's types: their names, sizes and members.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

// The type of @die, without typedefs and qualifiers. False for void.
bool type_of(Dwarf_Die *die, Dwarf_Die *ret);

// 0 if it is not known.
uint64_t type_size(Dwarf_Die *type);

bool type_is_character(Dwarf_Die *type);

// The type of @die as it was declared. The caller frees it.
char *type_name_of(Dwarf_Die *die);

// False if it has no fixed place, as a virtual base or a static member has not.
bool member_offset(Dwarf_Die *member, uint64_t *ret);
