// Says what would bring the names and lines that a module lacks.
#pragma once

#include "resolve/namer.h"
#include "ui/live/glossary.h"

// For the module of @term; NULL if there is nothing to say yet. The caller frees it.
char *advice_for_module(struct namer *namer, const struct term *term);
