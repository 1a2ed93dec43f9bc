// Reads Python's built-in objects. Each function gives 0, NULL or false for one of another type.
#pragma once

#include "resolve/runtime/python/cpython.h"

#define PYTHON_MAX_TEXT 4096 // In characters.

uint64_t python_type_of(struct python *python, uint64_t object);

// Such as "_thread.RLock"; "" if @object is none.
struct python_type_name python_type_name(struct python *python, uint64_t object);

// Whether the name of its type is one of @names, which spaces separate.
bool python_is(struct python *python, uint64_t object, const char *names);

// The size of an instance of its type, without any items.
uint64_t python_basic_size(struct python *python, uint64_t object);

// A str, in UTF-8, which the caller frees.
char *python_text(struct python *python, uint64_t object);

// The same for its first @most characters. @cut says whether it has more.
char *python_text_start(struct python *python, uint64_t object, size_t most, bool *cut);

// An int that is not negative and fits.
uint64_t python_integer(struct python *python, uint64_t object);

// The object that a bound method, built in or not, belongs to.
uint64_t python_method_self(struct python *python, uint64_t method);

// A vector of the members of a list or a set, which the caller frees.
uint64_t *python_members(struct python *python, uint64_t container);

struct python_item {
	uint64_t key, value;
};

// The same for a dict.
struct python_item *python_items(struct python *python, uint64_t dict);

// An attribute of an instance or a module: one that its __dict__ would show.
uint64_t python_attribute(struct python *python, uint64_t object, const char *name);

// An attribute of a module that @interpreter has imported.
uint64_t python_global(struct python *python, uint64_t interpreter, const char *module,
		       const char *name);
