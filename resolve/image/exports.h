// Finds an image's symbols by name, for code that looks for a known library.
#pragma once

#include "resolve/image/image.h"

// Through the dynamic linker's hash table, so it takes microseconds. Empty if there is none.
struct link_range exports_find(const struct image *image, const char *name);

// As section_list_exports(), but through the hash table if there is one.
struct link_addr *exports_list_versions(const struct image *image, const char *name);

typedef void symbol_visitor(void *context, const char *name, struct link_range range, bool is_code);

// Every function and variable that the file itself names, exported or not.
void exports_visit_all(const struct image *image, symbol_visitor *visit, void *context);

// The address of the section @name, or 0.
struct link_addr exports_find_section(const struct image *image, const char *name);
