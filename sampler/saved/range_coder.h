// An adaptive binary range coder. The same calls write and read, so a layout is stated once:
// each takes the value to write, which it ignores when reading, and returns the value.
// docs/recording-format.md defines the code.
#pragma once

#include "resolve/base/cursor.h"

#define NUMBER_MAX_BITS 58
#define LEARNED_BITS 4 // Of a number, after its highest. The rest are taken to be random.

// How much the chance of a 0 is above a half. Like the models, it starts as zero.
typedef int16_t bit_model;

struct bits_model {
	bit_model by_prefix[1 << LEARNED_BITS];
};

struct number_model {
	bit_model is_longer[NUMBER_MAX_BITS];
	struct bits_model by_length[NUMBER_MAX_BITS];
};

struct range_coder {
	bool is_reading;
	uint64_t range;
	uint64_t low; // In writing: where the range starts, after the bytes of the output.
	uint64_t code; // In reading: how far into the range the input is.
	uint8_t *output; // A vector.
	struct cursor input; // It fails if it is too short, or is no code.
};

struct range_coder range_coder_for_writing(void);
struct range_coder range_coder_for_reading(struct bytes input);

// Returns the vector of all that was written.
uint8_t *range_coder_finish(struct range_coder *coder);

bool range_code_flag(struct range_coder *coder, bit_model *model, bool flag);

// The lowest @count bits of @value.
uint64_t range_code_bits(struct range_coder *coder, struct bits_model *model, unsigned count,
			 uint64_t value);

// It has at most NUMBER_MAX_BITS.
uint64_t range_code_number(struct range_coder *coder, struct number_model *model, uint64_t number);

static inline unsigned bit_length(uint64_t number)
{
	return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}
