// Finds the sections of an ELF file.
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "resolve/base/address.h"

#define COMPRESSED_WITH_ZSTD 2 // ELFCOMPRESS_ZSTD, which older headers lack.

// The section of that name, unless it has no contents in this file. @header may be NULL.
Elf_Scn *section_find(Elf *elf, const char *name, GElf_Shdr *header);

// The addresses of the executable section that holds @address. False if none does.
bool section_code_around(Elf *elf, struct link_addr address, struct link_range *ret);

// Whether the name of some symbol, defined or not, has @text in it.
bool section_symbols_mention(Elf *elf, const char *text);

// The address of the variable that the file defines under @name, or 0.
struct link_addr section_find_variable(Elf *elf, const char *name);

// A vector of the address of each version of an exported function; 0 for one that is an IFUNC.
struct link_addr *section_list_exports(Elf *elf, const char *name);

// Whether there is a DWARF section such as "info" or "frame", under either of its names.
bool section_has_dwarf(Elf *elf, const char *kind);

// Whether the libelf in use reads sections compressed with zstd.
bool section_zstd_supported(void);
