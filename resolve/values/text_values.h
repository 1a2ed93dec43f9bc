// Values that are text: C strings, std::string, std::string_view and Rust's &str.
#pragma once

#include <stdio.h>

#include "resolve/values/object.h"

#define UNTIL_NUL UINT64_MAX

// These return NULL, or why nothing was written.

// In quotes, and followed by "..." if it goes on. With @ends_at_nul, @length is only a limit.
const char *text_value_write(FILE *stream, const struct object *object, uint64_t offset,
			     uint64_t length, bool ends_at_nul);

enum string_layout {
	STRING_NONE,
	STRING_POINTER_FIRST, // Then the length.
	STRING_LENGTH_FIRST, // Then the pointer.
	STRING_LIBCXX, // Short text takes the place of both.
};

enum string_layout string_layout_of(Dwarf_Die *type);
const char *string_value_write(FILE *stream, const struct object *object, uint64_t offset,
			       enum string_layout layout);
