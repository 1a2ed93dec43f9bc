// Names the frames of Maglev's and TurboFan's code, with the functions that were inlined into it.
#pragma once

#include "resolve/runtime/v8/functions.h"
#include "resolve/runtime/v8/safepoints.h"

// Most code is only seen to call, so its positions and inlined calls are read when one is needed.
struct v8_optimized {
	uint64_t data; // The code's DeoptimizationData.
	const struct v8_function
		*function; // NULL while the data is empty, and no frame has shown it.
	bool has_positions;
	struct v8_position_row *positions; // A vector.
	struct v8_inlined_call {
		int32_t literal; // The index of its function, or -1 for recursion.
		const struct v8_function *callee; // NULL until it is needed.
		struct v8_position position; // In its caller.
	} * inlined; // A vector.
	uint32_t exits; // The offset from which on the code only deoptimises itself.
	struct v8_call *calls; // A vector.
	uint8_t *translations; // A vector, once a call has needed it.
};

// Set @data and @calls first. Release it in any case.
bool v8_optimized_read(struct v8 *v8, struct v8_optimized *optimized);
// From the code's @table of them. The caller checks afterwards that the code is still there.
bool v8_optimized_read_positions(struct v8 *v8, struct v8_optimized *optimized, uint64_t table);
void v8_optimized_release(struct v8_optimized *optimized);

// The call that returns to @offset, or NULL.
struct v8_call *v8_optimized_call(const struct v8_optimized *optimized, uint64_t offset);

// These append sites to the vector @ret, innermost first. The first is exact, but not every call
// has a record, and then it returns false. The second serves for any instruction, once the
// positions have been read.
bool v8_optimized_name_call(struct v8 *v8, struct v8_optimized *optimized, struct v8_call *call,
			    struct site ***ret);
bool v8_optimized_name(struct v8 *v8, struct v8_optimized *optimized, uint32_t offset,
		       struct site ***ret);
