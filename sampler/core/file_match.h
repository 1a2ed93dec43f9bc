// Whether a file is the one that a process had loaded, where no build ID can settle it.
#pragma once

#include "resolve/image/image.h"
#include "sampler/core/corefile.h"

// False if something in the core shows that @image was not at @bias.
bool file_match_holds(const struct core *core, const struct image *image, uint64_t bias);
