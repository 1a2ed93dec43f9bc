// What passes between the walker and a runtime whose frames are on the thread's own stack.
#pragma once

#include "resolve/unwind/capture.h"
#include "resolve/unwind/trace.h"

enum runtime_step_result {
	RUNTIME_STEP_BY_RULES, // The walker finds the caller, as for any other code.
	RUNTIME_STEP_TO_CALLER, // @caller is set.
	RUNTIME_STEP_END, // @end is set.
};

/*
 * One physical frame. The thread may have run on since its capture, so read the stack only through
 * @stack. Whatever that points to is read later than it was sampled, and must be checked.
 */
struct runtime_step {
	const struct trace *trace; // The physical frames so far. This one is the last.
	const struct frame *frame;
	const struct regs *regs; // This frame's.
	struct stack_reader *stack; // Its capture has the time of the sample.

	// The runtime sets the rest, which start empty. Names count with any result.
	struct site **names; // A vector from runtime_site(), innermost first. They hide the frame.
	struct site *site; // A better one for the frame itself, such as a stub's; or NULL.
	bool is_plumbing; // Hide the frame although it has no names.
	bool relies_on_hold; // As in struct trace.
	struct regs caller; // At least the pc and the stack pointer.
	bool caller_is_exact; // Its pc is no return address.
	enum trace_end end; // END_STACK_MISSING takes the address from @stack.
};

static inline enum runtime_step_result runtime_step_end(struct runtime_step *step,
							enum trace_end end)
{
	step->end = end;
	return RUNTIME_STEP_END;
}
