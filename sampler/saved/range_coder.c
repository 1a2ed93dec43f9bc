#include "sampler/saved/range_coder.h"

#include "resolve/base/containers.h"

#define CHANCE_BITS 14
#define CERTAIN (1 << CHANCE_BITS)
#define INERTIA 6 // Each flag moves its model by a 64th of the way.
#define WORD_BYTES 4
#define WORD_BITS 32
#define RANDOM_AT_ONCE 16

// Reading is what has to be fast, so each function has a copy that only reads.
#define SPECIALISED static inline __attribute__((always_inline))

struct range_coder range_coder_for_writing(void)
{
	return (struct range_coder){ .range = UINT64_MAX };
}

struct range_coder range_coder_for_reading(struct bytes input)
{
	struct range_coder coder = { true, UINT64_MAX, .input = cursor_at(input, 0, true) };
	coder.code = cursor_uint(&coder.input, sizeof(coder.code));
	return coder;
}

uint8_t *range_coder_finish(struct range_coder *coder)
{
	uint8_t *end = arraddnptr(coder->output, sizeof(coder->low));
	store_uint(end, sizeof(coder->low), true, coder->low);
	return coder->output;
}

static void raise_low(struct range_coder *coder, uint64_t amount)
{
	bool carries = __builtin_add_overflow(coder->low, amount, &coder->low);
	for (size_t at = arrlenu(coder->output); carries && at--;)
		carries = !++coder->output[at];
}

static void write_word(struct range_coder *coder)
{
	uint8_t *end = arraddnptr(coder->output, WORD_BYTES);
	store_uint(end, WORD_BYTES, true, coder->low >> WORD_BITS);
	coder->low <<= WORD_BITS;
}

SPECIALISED void widen(struct range_coder *coder, bool is_reading)
{
	if (coder->range >> WORD_BITS)
		return;
	coder->range <<= WORD_BITS;
	if (is_reading)
		coder->code = coder->code << WORD_BITS | cursor_uint(&coder->input, WORD_BYTES);
	else
		write_word(coder);
}

SPECIALISED uint64_t bound_of(const struct range_coder *coder, bit_model model)
{
	return (coder->range >> CHANCE_BITS) * (uint64_t)(CERTAIN / 2 + model);
}

// It masks where it could branch, since no processor predicts most flags.
SPECIALISED void pass_flag(struct range_coder *coder, bool is_reading, bit_model *model, bool flag)
{
	uint64_t bound = bound_of(coder, *model);
	uint64_t if_set = -(uint64_t)flag;
	if (is_reading)
		coder->code -= bound & if_set;
	else
		raise_low(coder, bound & if_set);
	coder->range = bound + ((coder->range - 2 * bound) & if_set);
	int rise = (CERTAIN / 2 - *model) >> INERTIA;
	int fall = (CERTAIN / 2 + *model) >> INERTIA;
	*model = (bit_model)(*model + rise - ((rise + fall) & -(int)flag));
	widen(coder, is_reading);
}

SPECIALISED bool code_flag(struct range_coder *coder, bool is_reading, bit_model *model, bool flag)
{
	flag = is_reading ? coder->code >= bound_of(coder, *model) : flag;
	pass_flag(coder, is_reading, model, flag);
	return flag;
}

SPECIALISED uint64_t code_random(struct range_coder *coder, bool is_reading, unsigned count,
				 uint64_t value)
{
	coder->range >>= count;
	if (is_reading) {
		value = coder->code / coder->range;
		coder->code %= coder->range;
		coder->input.failed |= value >> count != 0;
	}
	value &= (1U << count) - 1;
	if (!is_reading)
		raise_low(coder, value * coder->range);
	widen(coder, is_reading);
	return value;
}

SPECIALISED uint64_t code_bits(struct range_coder *coder, bool is_reading, struct bits_model *model,
			       unsigned count, uint64_t value)
{
	uint64_t prefix = 1;
	unsigned left = count;
	for (unsigned i = MIN(count, LEARNED_BITS); i--;)
		prefix = 2 * prefix + code_flag(coder, is_reading, &model->by_prefix[prefix],
						value >> --left & 1);
	while (left) {
		unsigned step = MIN(left, RANDOM_AT_ONCE);
		left -= step;
		prefix = prefix << step | code_random(coder, is_reading, step, value >> left);
	}
	return prefix - (UINT64_C(1) << count);
}

SPECIALISED uint64_t code_number(struct range_coder *coder, bool is_reading,
				 struct number_model *model, uint64_t number)
{
	unsigned length = 0;
	for (; length < NUMBER_MAX_BITS; length++) {
		bit_model *is_longer = &model->is_longer[length];
		if (is_reading ? coder->code < bound_of(coder, *is_longer) : !(number >> length)) {
			pass_flag(coder, is_reading, is_longer, false);
			break;
		}
		pass_flag(coder, is_reading, is_longer, true);
	}
	if (length < 2)
		return length;
	return UINT64_C(1) << (length - 1) |
	       code_bits(coder, is_reading, &model->by_length[length - 1], length - 1, number);
}

bool range_code_flag(struct range_coder *coder, bit_model *model, bool flag)
{
	return code_flag(coder, coder->is_reading, model, flag);
}

uint64_t range_code_bits(struct range_coder *coder, struct bits_model *model, unsigned count,
			 uint64_t value)
{
	return coder->is_reading ? code_bits(coder, true, model, count, 0)
				 : code_bits(coder, false, model, count, value);
}

uint64_t range_code_number(struct range_coder *coder, struct number_model *model, uint64_t number)
{
	return coder->is_reading ? code_number(coder, true, model, 0)
				 : code_number(coder, false, model, number);
}
