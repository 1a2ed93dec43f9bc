// The variables and registers of a JSON dump.
#pragma once

#include "resolve/values/variable.h"
#include "ui/load/fields.h"

// Add those of one entry of "frames" to the vector @list, where the others are inlined into it.
void variables_read(const struct field *frame, struct variable **list);

// A vector, or NULL.
struct variable *registers_read(const struct field *thread);

// Whether the dump's "holds" has @what.
bool holdings_include(const struct field *dump, const char *what);
