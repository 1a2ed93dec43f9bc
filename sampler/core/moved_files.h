// Programs and libraries whose code was copied to other memory, as for huge pages.
#pragma once

#include "sampler/core/loaded.h"

// Add them to the vector @files, which is from the NT_FILE note, in place of what it has there.
void moved_files_add(const struct finder *finder, struct loaded_file **files);
