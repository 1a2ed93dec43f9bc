// The tables that lead from an offset in bytecode or machine code to a place in the source.
#pragma once

#include "resolve/runtime/v8/engine.h"

#define V8_NOT_INLINED (-1)

struct v8_position {
	int32_t offset; // In the script; negative if it is not known.
	int32_t inlining; // An index into the code's inlined calls, or V8_NOT_INLINED.
};

// It holds from @start up to the next row.
struct v8_position_row {
	uint64_t start;
	struct v8_position position;
};

struct v8_position v8_position_unpack(uint64_t packed);

// These return vectors.
struct v8_position_row *v8_positions_read(struct v8 *v8, uint64_t table);
// In the rows for baseline code, each offset is one in its @bytecode.
struct v8_position_row *v8_positions_read_baseline(struct v8 *v8, uint64_t table,
						   uint64_t bytecode);

// @before is the result if no row is at or below @offset, which is -1 at a function's entry.
struct v8_position v8_positions_find(const struct v8_position_row *rows, int64_t offset,
				     int32_t before);
