// What optimised code records of each call in order to be deoptimised there: the frames that the
// interpreter would have. It is what V8 itself makes Error().stack from.
#pragma once

#include "resolve/runtime/v8/engine.h"

struct v8_translated_frame {
	int32_t bytecode_offset;
	int32_t literal; // The index of its function.
};

// A vector, outermost first, from the record at @start of @translations; NULL if that is damaged.
struct v8_translated_frame *v8_translation_read(const struct v8 *v8, struct bytes translations,
						uint32_t start);
