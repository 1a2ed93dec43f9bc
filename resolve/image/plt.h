// Names PLT entries, which have no symbols, from the relocation that each one jumps through.
#pragma once

#include "resolve/image/image.h"

struct plt_entry {
	struct link_range range;
	const char *target; // Belongs to the Elf. NULL for a local IFUNC, which has only @resolver.
	struct link_addr resolver;
};

// False if @address is in no PLT entry. @elf is a handle on @image.
bool plt_find(const struct image *image, Elf *elf, struct link_addr address, struct plt_entry *ret);

// The imported function whose address is in @slot, if that is part of the GOT; else NULL.
const char *plt_name_slot(Elf *elf, struct link_addr slot);
