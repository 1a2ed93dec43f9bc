// Reads x86 instructions. Without Zydis, none is understood.
#pragma once

#include "resolve/arch/symbolic.h"

struct flow_step x86_decode(const struct arch *arch, struct code code, struct flow_state *state);
