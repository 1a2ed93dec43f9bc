// Reads V8's objects. An object is a tagged pointer, and every function takes garbage for one.
#pragma once

#include "resolve/runtime/v8/engine.h"

#define V8_NO_TYPE (-1)

static inline bool v8_is_pointer(uint64_t word)
{
	return word % V8_WORD == 1 && word >> 56 == 0;
}

static inline bool v8_is_smi(uint64_t word)
{
	return !(uint32_t)word;
}

static inline int32_t v8_smi(uint64_t word)
{
	return (int32_t)(word >> 32);
}

// These give zero for what cannot be read.
uint64_t v8_field(struct v8 *v8, uint64_t object, int64_t offset);
uint32_t v8_field32(struct v8 *v8, uint64_t object, int64_t offset);

int32_t v8_type(struct v8 *v8, uint64_t object);
// That of the objects that begin with @map.
int32_t v8_map_type(struct v8 *v8, uint64_t map);

#define V8_ARRAY_LENGTH 8
int32_t v8_array_length(struct v8 *v8, uint64_t array);

// A weak reference comes back as a strong one. Zero if @index is out of range.
uint64_t v8_element(struct v8 *v8, uint64_t array, int64_t index);

// The contents of a byte array that start at @offset, as a vector; NULL if there are none.
uint8_t *v8_bytes(struct v8 *v8, uint64_t array, int32_t offset);
#define V8_ARRAY_DATA 16

// In UTF-16 units; -1 if it is no string.
int32_t v8_string_length(struct v8 *v8, uint64_t string);
bool v8_string_read(struct v8 *v8, uint64_t string, uint32_t start, uint32_t count, uint16_t *ret);

// In UTF-8, in the engine's pool, and cut if it is very long. NULL if it is no string.
const char *v8_text(struct v8 *v8, uint64_t string);
