// The lines, functions and modules that a profile's time is summed by.
#pragma once

#include "resolve/base/containers.h"
#include "resolve/catalog.h"

enum grouping {
	BY_FUNCTION,
	BY_LINE,
	BY_MODULE
};
#define GROUPING_COUNT (BY_MODULE + 1)

enum layer {
	LAYER_PROGRAM,
	LAYER_RUNTIME_LIBRARY, // What comes with a runtime, or is installed into it.
	LAYER_LIBC,
	LAYER_KERNEL, // With the vDSO.
	LAYER_LABEL
};

// It never changes, so any thread may read one that it is handed.
struct place {
	const char *name, *module; // Interned. A label's module is "".
	const char *file; // NULL unless it is a known line.
	unsigned line;
	enum grouping kind;
	uint32_t id; // Counts from 0.
	const struct site *site; // The first that was found in it.
	enum layer layer;
	bool unnamed; // Its name is module+offset.
	bool standard; // It is in the standard library of C++ or Rust.
	const struct place *as[GROUPING_COUNT]; // Itself, and what it is a part of.
};

// Zero-initialise it.
struct place_table {
	struct strings strings;
	struct stored_place *places; // A hash map.
};

// The line of the frame @level in @naming, which is that of @site, or NULL if it has none yet.
const struct place *place_table_add(struct place_table *table, const struct site *site,
				    const struct naming *naming, size_t level);
void place_table_release(struct place_table *table);

// Whether its name holds @text, or its module's or file's starts with it, in either case.
bool place_matches(const struct place *place, const char *text);

// The same, with earlier answers for that text in the vector @verdicts.
bool place_matches_cached(const struct place *place, const char *text, int8_t **verdicts);

// Whether it is none of the user's own code.
static inline bool place_is_library(const struct place *place)
{
	return place->standard || place->layer != LAYER_PROGRAM;
}
