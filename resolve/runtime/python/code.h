// From a frame to its function, file and line.
#pragma once

#include "resolve/runtime/python/cpython.h"

// Returns why the frame cannot be read, or NULL. @ret is NULL for one that tracebacks leave out.
const char *python_frame_site(struct python *python, uint64_t frame, struct site **ret);

void python_forget_codes(struct python *python);
