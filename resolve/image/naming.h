// What an address is called.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "resolve/base/address.h"
#include "resolve/base/strings.h"

#define MAX_INLINE_DEPTH 128

struct source_frame {
	const char *function; // Never NULL: module+offset stands in for a missing name.
	const char *file; // NULL if not known.
	unsigned line; // 0 if not known.
};

// The strings that the namings of one file share. The last of them to go frees these.
struct naming_strings {
	atomic_size_t holds;
	struct strings pool;
};

void naming_strings_drop(struct naming_strings *strings);

// Immutable.
struct naming {
	const char *symbol; // NULL if none covers the address.
	struct link_range range; // The symbol's.
	struct naming_strings *strings; // NULL if they belong to whoever made it.
	const struct naming *replaced; // An earlier one, which a reader may still be using.
	size_t count;
	struct source_frame frames[]; // Innermost first; all but the last are inlined.
};

struct naming *naming_new(const char *symbol, struct link_range range,
			  const struct source_frame *frames, size_t count);
void naming_destroy(const struct naming *naming);

static inline bool naming_has_lines(const struct naming *naming)
{
	return naming->count > 1 || naming->frames[0].file;
}

// Whether @naming lacks a symbol or lines, which @other has.
static inline bool naming_says_less(const struct naming *naming, const struct naming *other)
{
	return (other->symbol && !naming->symbol) ||
	       (naming_has_lines(other) && !naming_has_lines(naming));
}

// Whether @source, of the file @module, is in the standard library of C++ or Rust.
bool source_is_standard(const struct source_frame *source, const char *module, bool inlined);

// The last part of a source file's @path, with its directory if every package has such a file.
const char *source_file_name(const char *path);
