// The function table of a Go program (Go 1.18 and later), which stripping leaves in place.
#pragma once

#include "resolve/image/image.h"
#include "resolve/image/naming.h"

struct gotab {
	const struct arch *arch;
	bool since_1_20;
	unsigned quantum; // The size of the shortest instruction.
	uint64_t count;
	struct link_addr text;
	struct bytes names, units, files, values, functions;
	struct bytes function_data; // Holds the inline trees. Empty if it was not found.
	struct link_addr module_data; // 0 if it was not found.
};

struct go_function {
	struct link_range range;
	const char *name; // Belongs to the image.
	bool outermost; // The first function on its stack.
	bool moves_sp; // It switches stacks, so its frame size means nothing.
	uint8_t id; // Which of the runtime's special kinds it is. Releases number them differently.
	uint64_t record;
};

// False if this is no Go program, or its table fails a check. @elf is a handle on @image.
// There is nothing to free.
bool gotab_open(const struct image *image, Elf *elf, struct gotab *ret);

struct go_release {
	char name[48]; // For a message, such as "go1.27.1".
};

// False if this is no Go program.
bool gotab_release_name(const struct image *image, Elf *elf, struct go_release *ret);

// For a table that has been found already; @table starts with its header.
bool gotab_parse(const struct arch *arch, struct bytes table, struct gotab *ret);

bool gotab_find(const struct gotab *table, struct link_addr address, struct go_function *ret);

// Whether a signal makes it look called, from wherever the goroutine was.
bool go_function_is_injected(const struct go_function *function);

// This searches the whole table, in which the runtime's functions come early.
bool gotab_find_name(const struct gotab *table, const char *name, struct go_function *ret);

// How far the stack pointer has moved since the function's entry, or -1.
int32_t gotab_frame_size(const struct gotab *table, const struct go_function *function,
			 struct link_addr address);

// As source_find(), but the strings belong to the image. 0 if the inlined calls cannot be read.
size_t gotab_source(const struct gotab *table, const struct go_function *function,
		    struct link_addr address, struct source_frame *frames);
