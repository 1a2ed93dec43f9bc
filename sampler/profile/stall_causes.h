// Where the time of a lock's holder went during a stall, or that of a busy thread.
#pragma once

#include "sampler/profile/frames.h"
#include "sampler/profile/stalls.h"

// Time of one activity in one of the program's own functions, or in the libraries that it called.
struct stall_cause {
	enum activity activity;
	const struct place *line; // The heaviest in that function; NULL if the time has no stack.
	const struct stack *stack; // The heaviest with that line.
	int64_t time;
};

// A vector, heaviest first. The stall's sites must have been updated.
struct stall_cause *stall_list_causes(const struct stall *stall);

// The innermost line that most of the stall's @meanwhile passes through, or NULL.
const struct place *stall_common_line(const struct stall *stall);

// Of the vector @causes, the heaviest that has a line and is more than a trace; or NULL.
const struct stall_cause *stall_main_cause(const struct stall_cause *causes);
