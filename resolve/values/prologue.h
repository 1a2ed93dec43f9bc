// A variable that DWARF gives one place in the frame is there only while the frame is set up.
#pragma once

#include "resolve/values/activation.h"

// Whether the function was interrupted in its prologue, or has begun to take its frame down.
bool prologue_is_outside_body(const struct activation *activation);
