// A thread's frames, and why there are no more.
#pragma once

#include "resolve/arch/rule.h"
#include "resolve/space/space.h"
#include "resolve/values/variable.h"

enum trace_end {
	END_COMPLETE,
	END_NO_RULE,
	END_REGISTER_MISSING,
	END_STACK_MISSING,
	END_NOT_CODE,
	END_NOT_RETURN,
	END_LOOP,
	END_FRAME_LIMIT,
	END_MAPS_CHANGED,
	END_RUNNING, // Of a task, whose stack is then its thread's.
	END_ENTERING_HANDLER,
	END_CODE_REPLACED,
	END_CALLER_MISSING, // The frames may go on past it.
};

// Its site says what kind it is. It occupies the stack from its callee's CFA up to its own; the
// innermost frame has everything below its CFA.
struct frame {
	struct live_addr pc; // In the kernel, only the offset in the function.
	struct site *site;
	struct module *module; // NULL for code that has no file.
	enum frame_via via;
	bool exact; // @pc is where the thread was, not a return address.
	bool is_plumbing; // It only serves to run a runtime's frames, and is not shown.
	bool folds_library; // Of its inlined functions from a standard library, show only those
			    // that the program called.
	uint64_t cfa; // The caller's stack pointer before the call; 0 if it is not known.
	const struct variable *variables; // A vector in its trace's store, or NULL.
	const struct tail_calls *tail_calls; // Between it and its callee, or NULL.
};

// Zero-initialise it. Using it again reuses its memory.
struct trace {
	struct frame *frames; // A vector, innermost first, so those in the kernel lead.
	enum trace_end end;
	uint64_t missing; // With END_STACK_MISSING, the address that was needed.
	uint64_t goroutine; // If the stack crosses Go's stacks, the address of a g of the thread's.

	// Of the runtime, if it has frames on the heap.
	const char *runtime_problem; // Why those are missing, or NULL. It is static.
	const char *runtime_label; // What then stands for them in a profile.
	bool needs_stop; // The problem is that the thread went on running.
	bool holds_gil;
	// Some generated code can be known only if the thread has not run since its capture. So a
	// peek must be confirmed, and any other capture has left frames unnamed that the next one
	// may name.
	bool relies_on_hold;

	// With --locals.
	struct thread_state *state;
	struct variable_store store;
	const struct variable *registers; // Of a crashed thread: a vector in the store.
};

// Whether a capture with all registers would have got further.
static inline bool trace_lacks_registers(const struct trace *trace)
{
	return trace->end == END_REGISTER_MISSING || trace->end == END_CALLER_MISSING;
}

// Whether a frame is in code that has no file, or none that could be read.
bool trace_has_loose_code(const struct trace *trace);

// How many of the frames are in the kernel, and how many are not.
size_t trace_kernel_depth(const struct trace *trace);
size_t trace_user_depth(const struct trace *trace);

// Put copies of @frames, a vector, before the innermost frame.
void trace_prepend(struct trace *trace, const struct frame *frames);

// For qsort: 0 if both are the same place in one process.
int frame_compare(const struct frame *a, const struct frame *b);

// The same, and with the same values.
int frame_compare_with_values(const struct frame *a, const struct frame *b);

// "complete", or the reason.
const char *trace_end_text(enum trace_end end);
const char *frame_via_text(enum frame_via via);
void trace_release(struct trace *trace);
