// Reads A64 instructions, as the Arm Architecture Reference Manual encodes them.
#pragma once

#include "resolve/arch/symbolic.h"

bool aarch64_ends_in_call(const struct arch *arch, const uint8_t *before);
bool aarch64_is_table_jump(const uint8_t *jump);
struct flow_step aarch64_decode(const struct arch *arch, struct code code,
				struct flow_state *state);
bool aarch64_read_stub(const struct arch *arch, struct code code, uint64_t got, struct stub *ret);
