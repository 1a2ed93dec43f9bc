// The list's columns: their titles, their figures and the order that each gives.
#pragma once

#include "sampler/list/listing.h"

enum column_id {
	COLUMN_PID,
	COLUMN_USER,
	COLUMN_CONTAINER,
	COLUMN_CPU,
	COLUMN_WAITING,
	COLUMN_RUNNING,
	COLUMN_UNINTERRUPTIBLE,
	COLUMN_THREADS,
	COLUMN_MEMORY,
	COLUMN_TIME,
	COLUMN_COMMAND,
	COLUMN_COUNT
};

struct column {
	const char *title;
	int width; // Without the space after it. 0 where that depends on the screen.
	int min_screen; // A narrower screen has it only while it gives the order.
	bool is_text;
};

extern const struct column list_columns[COLUMN_COUNT];

struct figure {
	char text[64];
};

// Of any column but the command.
struct figure column_format(enum column_id column, const struct listed_process *process);

// Such as "812M" or "1.5G".
struct figure figure_of_bytes(uint64_t bytes);

// Text and IDs ascend, and other figures descend.
int column_compare(enum column_id column, const struct listed_process *a,
		   const struct listed_process *b);

// Whether a thread of it is in uninterruptible sleep, or waits much for a CPU.
bool process_is_stuck(const struct listed_process *process);
