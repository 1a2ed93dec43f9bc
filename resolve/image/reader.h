// A libdwfl session on one image and its debug files. It belongs to one thread.
#pragma once

#include <elfutils/libdwfl.h>

#include "resolve/image/debugfile.h"

struct reader {
	const struct image *image;
	const struct debug_search *search;
	Dwfl *dwfl;
	Dwfl_Module *module; // With no bias, so it speaks in link addresses. NULL if unreadable.
	Elf *elf;
	char *problem; // The first reason why names or lines are missing, or NULL.

	bool searched;
	struct debugfile debug; // Its descriptor stays ours; libdwfl gets a copy.
	struct stat debug_status;
	Elf *debug_elf;
	bool dwarf_tried;
	Dwarf *dwarf;
	Dwarf *own_dwarf; // NULL if it is libdwfl's.
	Dwarf_Addr dwarf_bias; // DWARF address + bias = link address. Not 0 after prelinking.
	Elf *supplement_elf;
	Dwarf *supplement;
	int supplement_fd;
	struct stat supplement_status;
	struct cache_entry *inflated; // A vector of the sections that are mapped from the cache.
};

struct reader *reader_create(const struct image *image, const struct debug_search *search);
void reader_destroy(struct reader *reader);

// Loads DWARF on the first call. NULL if there is none that can be used.
Dwarf *reader_dwarf(struct reader *reader);

// The .debug_frame of the image or its debug file, or NULL. Call either this, once, or the above.
Dwarf_CFI *reader_debug_frame(struct reader *reader);

// False once the image or its debug file has changed under us.
bool reader_intact(const struct reader *reader);

void reader_complain(struct reader *reader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
