// The interned stacks of one epoch: equal stacks have the same address.
#pragma once

#include "resolve/unwind/trace.h"
#include "sampler/capture/kernel.h"
#include "sampler/wait/wait.h"

#define STACKS_MAX_BYTES ((size_t)64 << 20)

enum __attribute__((packed)) stack_kind {
	STACK_WHOLE,
	STACK_SHORT,
	STACK_LABEL, // Time that has no stack.
};

// What a thread does while it is in a stack and not on a CPU.
enum __attribute__((packed)) stack_state {
	STACK_RUNNING, // Nothing says that it waits.
	STACK_BLOCKED,
	STACK_QUEUED, // It waits for a CPU.
};

// It has no padding, so that equal stacks have equal bytes.
struct stack {
	const struct wait *wait; // Interned, without owner, descriptor and length; or NULL.
	enum stack_kind kind;
	enum stack_state state;
	uint16_t unused;
	uint32_t depth;
	struct site *sites[]; // Innermost first.
};

// Zero-initialise it, and set the catalog.
struct stacks {
	struct catalog *catalog;
	struct stack_entry *table, *waits;
	size_t bytes;
	size_t carried_bytes; // The part that came from the last epoch.
	struct stack *scratch;
	size_t scratch_depth;
};

// What goes on top of a thread's own frames: a vector of @frames, and a @wait. NULL for neither.
const struct stack *stacks_add_top(struct stacks *stacks, const struct frame *frames,
				   const struct wait *wait);

// Past STACKS_MAX_BYTES, only the leaf of a new stack is kept, under "[merged]". An epoch ends
// well before that, unless its batches are not taken.
const struct stack *stacks_add(struct stacks *stacks, const struct stack *top,
			       const struct trace *trace);
const struct stack *stacks_label(struct stacks *stacks, const char *label, enum stack_state state);

// "[waiting for a CPU]", as a leaf on the stack where the thread @left the CPU, or alone for NULL.
const struct stack *stacks_queued(struct stacks *stacks, const struct stack *left);

// Whatever they wait for.
bool stacks_have_same_sites(const struct stack *a, const struct stack *b);

// Counts from 0 in the table that made @stack.
uint32_t stack_id(const struct stack *stack);

// Make what belongs to the last epoch's tables belong to these. *@stack may be NULL.
void stacks_carry_over(struct stacks *stacks, const struct stack **stack);
void stacks_carry_over_wait(struct stacks *stacks, struct wait *wait);

void stacks_release(struct stacks *stacks);
