#include "resolve/base/sort.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

static uint64_t key_of(const char *element)
{
	uint64_t key;
	memcpy(&key, element, sizeof(key));
	return key;
}

static void sort_by_digit(const char *from, char *to, size_t size, size_t stride, unsigned shift)
{
	size_t places[DIGITS] = { 0 };
	for (size_t at = 0; at < size; at += stride)
		places[key_of(from + at) >> shift & (DIGITS - 1)] += stride;
	for (size_t digit = 0, next = 0; digit < DIGITS; digit++) {
		next += places[digit];
		places[digit] = next;
	}
	for (size_t at = size; at;) {
		at -= stride;
		size_t *place = &places[key_of(from + at) >> shift & (DIGITS - 1)];
		*place -= stride;
		memcpy(to + *place, from + at, stride);
	}
}

void sort_by_leading_key(void *array, size_t count, size_t stride)
{
	size_t size = count * stride;
	char *from = array;
	uint64_t varying = 0;
	for (size_t at = stride; at < size; at += stride)
		varying |= key_of(from + at) ^ key_of(from);
	if (!varying)
		return;
	SCOPED(free_pointer) char *spare = xmalloc(size);
	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if (!(varying >> shift & (DIGITS - 1)))
			continue;
		char *to = from == spare ? array : spare;
		sort_by_digit(from, to, size, stride, shift);
		from = to;
	}
	if (from == spare)
		memcpy(array, spare, size);
}
