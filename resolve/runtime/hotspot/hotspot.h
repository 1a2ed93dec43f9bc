// HotSpot, the JVM of OpenJDK.
#pragma once

#include "resolve/runtime/runtime.h"

extern const struct runtime_type runtime_hotspot;
