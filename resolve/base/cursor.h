// Bounded reading of untrusted bytes. Failure sticks, so a parser checks once per record.
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define HOST_BIG_ENDIAN (__BYTE_ORDER == __BIG_ENDIAN)

struct bytes {
	const uint8_t *data;
	uint64_t size;
};

struct cursor {
	struct bytes bytes;
	uint64_t offset;
	bool big_endian;
	bool failed;
};

// @size is 1, 2, 4 or 8.
static inline uint64_t load_uint(const void *data, unsigned size, bool big_endian)
{
	uint64_t value = 0;
	if (size == 8) // A constant size compiles to one load, on the unwinder's hot path.
		memcpy(&value, data, 8);
	else
		memcpy(&value, data, size);
	return big_endian ? be64toh(value) >> (64 - 8 * size) : le64toh(value);
}

static inline void store_uint(uint8_t *data, unsigned size, bool big_endian, uint64_t value)
{
	for (unsigned i = 0; i < size; i++)
		data[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

#define MAX_ULEB_SIZE 10

// Returns how many bytes that took.
static inline size_t store_uleb(uint8_t *data, uint64_t value)
{
	size_t size = 0;
	for (; value >= 0x80; value >>= 7)
		data[size++] = (uint8_t)(value | 0x80);
	data[size] = (uint8_t)value;
	return size + 1;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline struct cursor cursor_at(struct bytes bytes, uint64_t offset, bool big_endian)
{
	bool outside = offset > bytes.size || !bytes.data;
	return (struct cursor){ bytes, outside ? 0 : offset, big_endian, outside };
}

// NULL if fewer than @size bytes are left.
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (cursor->failed || size > cursor->bytes.size - cursor->offset) {
		cursor->failed = true;
		return NULL;
	}
	cursor->offset += size;
	return cursor->bytes.data + cursor->offset - size;
}

// This and the following yield 0 or NULL after a failure.
static inline uint64_t cursor_uint(struct cursor *cursor, unsigned size)
{
	const uint8_t *data = cursor_take(cursor, size);
	return data ? load_uint(data, size, cursor->big_endian) : 0;
}

static inline int64_t cursor_int(struct cursor *cursor, unsigned size)
{
	return sign_extend(cursor_uint(cursor, size), 8 * size);
}

uint64_t cursor_uleb(struct cursor *cursor);
const char *cursor_string(struct cursor *cursor);
