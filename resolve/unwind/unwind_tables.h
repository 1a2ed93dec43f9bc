// What unwinding has opened of one image, and learnt about its code. It ends with the image's file.
#pragma once

#include "resolve/arch/flow.h"
#include "resolve/image/fdes.h"
#include "resolve/image/gotab.h"
#include "resolve/image/symtab.h"
#include "resolve/unwind/cfi.h"

// Ways to learn a frame's shape from its instructions.
enum code_method {
	CODE_FROM_ENTRY,
	CODE_TO_RETURN,
	CODE_TO_OWN_RETURN, // Without leaving the function.
	CODE_FROM_PROLOGUE,
};

// Only .eh_frame is read until an address needs more.
struct unwind_tables {
	const struct image *image;
	const struct debug_search *search;
	Elf *elf;
	Dwarf_CFI *eh_frame;
	bool is_go;
	struct gotab gotab;
	struct reader *reader; // NULL until it is needed.
	bool debug_frame_sought;
	Dwarf_CFI *debug_frame;
	struct fde_index fdes;
	struct symtab *symtab;
	struct analysis *analyses; // A vector of those that were costly, failures included.
};

struct unwind_tables *unwind_tables_of(const struct image *image,
				       const struct debug_search *search);

// From .eh_frame, or else from .debug_frame.
bool unwind_tables_find_cfi(struct unwind_tables *tables, struct link_addr address,
			    struct rule_draft *ret);

// Empty if neither an FDE nor a symbol covers @address.
struct link_range unwind_tables_find_function(struct unwind_tables *tables,
					      struct link_addr address);

bool unwind_tables_find_layout(struct unwind_tables *tables, const struct frame_query *query,
			       enum code_method method, struct frame_layout *ret);
