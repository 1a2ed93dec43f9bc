// Says what would bring the names and lines that a module lacks.
#pragma once

#include "resolve/namer.h"
#include "sampler/profile/places.h"

// For the module of @place; NULL if there is nothing to say yet. The caller frees it.
char *advice_for_module(struct namer *namer, const struct place *place);
