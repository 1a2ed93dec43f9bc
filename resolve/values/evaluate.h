// The value of a DWARF expression in one frame. What only a variable's location can ask for, such
// as the frame base, is put in as a constant; the unwinder's evaluator does the rest.
#pragma once

#include "resolve/values/activation.h"

// Part of the expression that libdw has decoded from @attribute.
struct operations {
	Dwarf_Attribute *attribute;
	Dwarf_Op *ops;
	size_t count;
};

// These return NULL, or why there is no value.

// The expression that holds at the frame's pc. It is empty where there is none.
const char *operations_find(const struct activation *activation, Dwarf_Attribute *attribute,
			    struct operations *ret);

// What it leaves on the stack, or the contents of the one register that it names.
const char *operations_evaluate(const struct activation *activation, struct operations operations,
				uint64_t *ret);
