// An object of some type, as a person reads it.
#pragma once

#include <stdio.h>

#include "resolve/values/object.h"

// One level of a struct or an array is written. Returns NULL, or why there is no value; what has
// been written is then of no use.
const char *value_write(FILE *stream, const struct object *object, Dwarf_Die *type);
