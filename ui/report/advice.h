// Says what would bring the names and lines that code lacks. The caller frees and escapes each
// text.
#pragma once

#include "resolve/namer.h"
#include "sampler/profile/tally.h"

// How to have names for the JIT code of the runtime that has a file or a process of this @name.
// NULL if there is none. @is_read says that stacks have frames of its language.
const char *advice_find_runtime(const char *name, bool is_read);

// These return NULL if there is nothing to say, or it is too early to tell.
char *advice_for_generated(const struct site *site, const char *runtime); // @runtime may be NULL.
char *advice_for_file(const char *path, enum name_detail detail);
char *advice_for_place(struct namer *namer, const struct tally *tally, const struct place *place);
