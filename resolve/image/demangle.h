// From symbols to the names that people read.
#pragma once

#include "resolve/base/strings.h"

// Whether @symbol starts as the mangled names of C++, Rust and D do.
bool demangle_applies(const char *symbol);

// The C++, Rust or D name that @mangled stands for, or NULL.
const char *demangle(struct strings *pool, const char *mangled);

// Ada's "kiln__cool" could be a name in C, so the caller must know the language. Or NULL.
const char *demangle_ada(struct strings *pool, const char *symbol);

// Turns "f()::{lambda()#1}::operator()() const" into "f()::{lambda#1}".
const char *demangle_shorten_lambdas(struct strings *pool, const char *name);

// A symbol as people read it: demangled, without its version.
const char *demangle_symbol(struct strings *pool, const char *symbol);

// The function that a compiler's clone or split-off part (.cold, .isra.0) was made from.
const char *demangle_origin(struct strings *pool, const char *symbol);

// What follows that function's name in @symbol: such a suffix, a version, or nothing.
const char *demangle_suffix(const char *symbol);
