// Reads PowerPC instructions, as the Power ISA encodes them.
#pragma once

#include "resolve/arch/symbolic.h"

bool ppc_ends_in_call(const struct arch *arch, const uint8_t *before);
struct flow_step ppc_decode(const struct arch *arch, struct code code, struct flow_state *state);
bool ppc64_read_stub(const struct arch *arch, struct code code, uint64_t got, struct stub *ret);
