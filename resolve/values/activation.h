// One call of a function that has DWARF: what its variables' locations are evaluated against.
#pragma once

#include "resolve/image/source.h"
#include "resolve/values/thread_state.h"

struct activation {
	const struct thread_state *thread;
	const struct frame_state *frame;
	const struct activation *caller; // NULL unless it has DWARF too, and made a call.
	struct source *source; // NULL if it has no DWARF, and then what follows is not set.
	Dwarf_Die function;
	uint64_t bias; // DWARF address + bias = address in the process.
	uint64_t pc; // A DWARF address, inside the instruction.
	int64_t deadline; // For the reading of its variables.
	bool exact; // It was interrupted, and is not in a call.
	Dwarf_Die called_at; // The site in @caller, if this has left by a tail call. Else empty.
};
