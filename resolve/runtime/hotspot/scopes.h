// What the compilers record of a place in an nmethod: its inlined methods, and their bytecodes.
#pragma once

#include "resolve/runtime/hotspot/blobs.h"

// Whether a call of a Java method can return to @pc, as far as the records of @blob show.
bool scopes_describe(const struct jvm *jvm, const struct blob *blob, uint64_t pc);

// Append the frames at @pc to the vector @ret, innermost first. Unless the frame @is_built, that is
// the blob's own method alone.
void scopes_name(struct jvm *jvm, const struct blob *blob, uint64_t pc, bool exact, bool is_built,
		 struct site ***ret);
