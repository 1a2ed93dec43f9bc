// Where a piece of code leads, other than by calls.
#pragma once

#include "resolve/arch/arch.h"

struct jump {
	struct link_addr end; // Of the instruction.
	struct link_addr target;
};

struct jumps {
	struct jump *leaving; // A vector, which the caller frees.
	bool has_computed; // A switch, or a tail call through a pointer.
	bool undecodable; // The sweep stopped early.
	// No direct path leads from the start to this address or beyond.
	struct link_addr reach;
};

// Decode all of @code, in order.
struct jumps jumps_find(const struct arch *arch, struct code code);
