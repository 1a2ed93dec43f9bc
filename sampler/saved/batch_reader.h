// Reads the batches of one file, and checks every number in them.
#pragma once

#include "sampler/saved/interval.h"
#include "sampler/saved/row_coder.h"
#include "sampler/saved/saved_sites.h"

struct saved_stack {
	uint32_t number; // For whoever makes batches of these; 0 at first.
	struct wait wait;
	struct stack stack; // Unlike a profile's, it never ends in "[incomplete]".
};

struct saved_thread {
	struct thread_status status;
	// For whoever makes batches of these; zeros at first.
	bool is_selected;
	struct task_name selected_as;
	UT_hash_handle hh;
};

// Set the first two, and zero the rest.
struct batch_reader {
	const struct saved_header *header;
	const struct site_numbers *numbers;
	struct interval interval; // The latest. What it points to lasts until an epoch begins.

	// Of this epoch.
	struct saved_stack **stacks; // A vector.
	enum stack_state *states; // A vector: theirs.
	size_t frames;
	struct row_coder *coder; // NULL before the first rows.
	struct saved_thread *threads; // A hash map.
	struct strings strings;

	struct saved_row *rows; // A vector, for scratch.
	bool failed;
};

// When the batch in @message ends; -1 if that is not valid.
int64_t batch_find_end(struct cursor message);

// False if @message is no valid successor of the batch before it.
bool batch_reader_read(struct batch_reader *reader, struct cursor message);

// NULL if this epoch has said nothing of it.
struct saved_thread *batch_reader_find_thread(const struct batch_reader *reader, uint32_t number);

void batch_reader_release(struct batch_reader *reader);

static inline struct saved_stack *saved_stack_of(const struct stack *stack)
{
	return (struct saved_stack *)((const char *)stack - offsetof(struct saved_stack, stack));
}
