// Names the addresses of one image from all that it offers. It belongs to one thread at a time.
#pragma once

#include "resolve/image/debugfile.h"
#include "resolve/image/naming.h"

enum name_detail {
	DETAIL_NONE,
	DETAIL_EXPORTS, // Stripped: only exported functions have names.
	DETAIL_SYMBOLS,
	DETAIL_GO_TABLE,
	DETAIL_DWARF,
};

struct names_status {
	enum name_detail detail;
	const char *problem; // Why there is not more, or NULL.
};

struct names;

struct names *names_create(const struct image *image, const struct debug_search *search);
void names_destroy(struct names *names);

// Never NULL. The caller destroys the result, which may outlive @names; a status may not.
struct naming *names_find(struct names *names, struct link_addr address, bool with_lines);
struct naming *names_find_variable(struct names *names, struct link_addr address);
struct names_status names_status(const struct names *names);

// NULL unless DWARF has been read, and the file is still as it was.
struct source *names_source(const struct names *names);
