// Opening compressed DWARF is nearly all inflating, and libdw inflates every section in turn.
#pragma once

#include <libelf.h>
#include <stdbool.h>

/**
 * Prepare @elf for libdw: hide the compressed sections that lines and inlined calls do not need,
 * nor variables if they are wanted, and inflate the others side by side.
 * @elf is a private mapping, or NULL.
 */
void inflate_dwarf(Elf *elf, bool with_variables);
