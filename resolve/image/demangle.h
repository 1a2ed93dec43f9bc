// From symbols to the names that people read.
#pragma once

#include "resolve/base/strings.h"

// The C++ or Rust name that @mangled stands for, or NULL if it is neither.
const char *demangle(struct strings *pool, const char *mangled);

// Turns "f()::{lambda()#1}::operator()() const" into "f()::{lambda#1}".
const char *demangle_shorten_lambdas(struct strings *pool, const char *name);

// A symbol as people read it: demangled, without its version.
const char *demangle_symbol(struct strings *pool, const char *symbol);

// The function that a compiler's clone or split-off part (.cold, .isra.0) was made from.
const char *demangle_origin(struct strings *pool, const char *symbol);
