// The bulk of a batch: its charges, its stalls for a CPU and its threads' latest stacks. Each
// number is coded as its distance from what is likely. docs/recording-format.md defines the layout.
#pragma once

#include "sampler/saved/schema.h"

#define SAVED_MAX_ROWS ((size_t)1 << 24) // Of a batch.

enum row_kind {
	ROW_CHARGE,
	ROW_STALL,
	ROW_OPEN_STALL,
	ROW_LATEST_STACK, // The thread's. It has no span.
};

struct saved_row {
	enum row_kind kind;
	uint32_t thread, stack;
	struct span span; // In whole span units.
	struct weight weight; // Of a charge, in whole weight units.
};

// What the rows of a batch are coded against.
struct row_context {
	const struct saved_header *header;
	int64_t batch_end;
	int64_t weight_unit;
	uint32_t first_new_stack; // The number of the first that the batch defines.
	const enum stack_state *states; // A vector: that of each stack so far.
};

// It learns from the batches of one epoch, which must all pass through it in turn.
struct row_coder;

struct row_coder *row_coder_create(void);
void row_coder_destroy(struct row_coder *coder);

// The vector @rows is in order of threads. The nearer to the order of time, the shorter the result.
struct proto row_coder_write(struct row_coder *coder, const struct row_context *context,
			     const struct saved_row *rows);

// Append to the vector @ret. False if @bytes are too few, or a number is out of range.
bool row_coder_read(struct row_coder *coder, const struct row_context *context, struct bytes bytes,
		    struct saved_row **ret);

// How long a span must be to hold @wall. If it is longer by whole grains, and starts on one, it
// takes the least space.
static inline int64_t row_least_length(const struct saved_header *header, int64_t wall)
{
	return roundup(wall, header->span_unit);
}
