// Opening compressed DWARF is nearly all inflating, and libdw inflates every section in turn.
#pragma once

#include "resolve/image/debugfile.h"
#include "resolve/image/disk_cache.h"

/**
 * Prepare @elf for libdw: hide the compressed sections that lines and inlined calls do not need,
 * nor variables if they are wanted, and take the others from the cache or inflate them side by
 * side.
 *
 * @elf is a private mapping of the file that gave @status, or NULL. The entries that it now refers
 * to are added to the vector @mapped, and must outlive it.
 */
void inflate_dwarf(Elf *elf, const struct stat *status, const struct debug_search *search,
		   struct cache_entry **mapped);

// Hide every compressed DWARF section but .debug_frame.
void inflate_only_frames(Elf *elf);
