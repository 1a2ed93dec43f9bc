// The arguments and local variables of a frame, as text. They are read only under --locals.
#pragma once

#include "resolve/base/strings.h"

// Why a variable has no value.
#define MISSING_OPTIMISED "optimised out"
#define MISSING_NOT_CAPTURED "not captured" // It has one, in a register or memory that we lack.
#define MISSING_NOT_SAVED "not saved" // It was in a register that the callee may overwrite.
#define MISSING_NOT_STORED "not set" // Its place in the frame holds something else.
#define MISSING_LATE "not read in time"
#define MISSING_UNSUPPORTED "not supported"

struct variable {
	const char *name;
	const char *type; // NULL if it is not known.
	const char *value; // NULL if it is missing.
	const char *missing; // Then, why.
	unsigned depth; // 0 in the frame's own function, 1 in one that is inlined there, and so on.
	bool is_argument;
};

// Owns lists of variables and their text. Zero-initialise it.
struct variable_store {
	struct strings pool;
	struct variable **lists; // A vector of vectors.
};

// Takes the vector @list, which may be NULL, and copies its strings. Returns it.
const struct variable *variable_store_keep(struct variable_store *store, struct variable *list);
void variable_store_release(struct variable_store *store);

// For qsort: 0 if two vectors would be shown alike.
int variables_compare(const struct variable *a, const struct variable *b);
