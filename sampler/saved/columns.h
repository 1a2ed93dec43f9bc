// The bulk of a batch: its charges, and its stalls for a CPU. They are stored in columns, and each
// number as its distance from what is likely, so that most are small.
#pragma once

#include "sampler/saved/interval.h"
#include "sampler/saved/schema.h"

enum column {
	COLUMN_THREAD,
	COLUMN_STACK,
	COLUMN_START,
	COLUMN_LENGTH,
	COLUMN_WALL, // Stalls have only those before this one.
	COLUMN_CPU,
	COLUMN_COUNT
};

#define STALL_COLUMN_COUNT COLUMN_WALL

// One charge or stall, in the file's numbers and units.
struct column_row {
	uint32_t thread, stack;
	int64_t start, length;
	int64_t wall, cpu; // The second is CPU_BY_STATE, or else the time.
};

#define CPU_BY_STATE (-1) // All of the time if the stack is running, and else none.
#define RECENT_ROWS 8

// Set the first four, and zero the rest. It serves for one table of one batch.
struct column_coder {
	const struct saved_header *header;
	int64_t batch_end; // In nanoseconds.
	uint32_t first_new_stack; // The number of the first that the batch defines.
	unsigned column_count;

	struct column_row last;
	uint32_t recent_stacks[RECENT_ROWS]; // Latest first.
};

// Append @row to the @lists of its columns. Rows come in the order of their threads.
void columns_put(struct column_coder *coder, const struct column_row *row, struct proto *lists);

// Take a row from the @lists. False if a list is short, or a time is out of range.
bool columns_take(struct column_coder *coder, struct cursor *lists, struct column_row *ret);
