// The shape of a frame, from what its instructions have done to the registers.
#pragma once

#include "resolve/arch/symbolic.h"

#define MAX_SAVED_REGS 18 // PowerPC preserves the most.

struct frame_layout {
	struct rule rule; // Its @saved is not set.
	struct recipe saved[MAX_SAVED_REGS];
	struct recipe cfa_from_sp; // For a capture that lacks the register that @rule prefers.
	bool on_entry_stack; // The stack pointer derives from the one at the entry.
};

// @state is that at the pc, in terms of the registers at the function's entry.
bool frame_layout_from_entry(const struct arch *arch, const struct flow_state *state,
			     struct frame_layout *ret);

// @state is that at a return, in terms of the registers at the pc.
bool frame_layout_from_return(const struct arch *arch, const struct flow_state *state,
			      struct frame_layout *ret);

// Whether @layout still holds after the instructions that led to @state.
bool frame_layout_survives(const struct arch *arch, const struct frame_layout *layout,
			   const struct flow_state *state);
