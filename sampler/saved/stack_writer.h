// Defines a profile's stacks in the batches of one epoch, as they are first used.
#pragma once

#include "sampler/record/stacks.h"
#include "sampler/saved/site_writer.h"

#define BASE_BITS 16

// Zero-initialise it, and set the first two.
struct stack_writer {
	struct site_writer *sites;
	struct proto *batch; // The message that gets the definitions.
	const struct stack **stacks; // A vector, by number.
	enum stack_state *states; // A vector: theirs.
	size_t frames;
	struct stack_slot *slots; // An open hash table of their numbers.
	size_t slot_count; // A power of two, or 0.
	// By a hash of some outermost sites, the number of a stack that has them; or 0.
	uint32_t bases[1 << BASE_BITS];
};

// NULL gives 0. @stack must outlast the writer.
uint32_t stack_writer_number(struct stack_writer *writer, const struct stack *stack);

// Put @wait into @message, as a change to that of the stack @like, which may be NULL.
void stack_writer_put_wait(struct stack_writer *writer, struct proto *message,
			   const struct wait *wait, const struct stack *like);

void stack_writer_release(struct stack_writer *writer);
