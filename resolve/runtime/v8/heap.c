#include "resolve/runtime/v8/heap.h"

#include <endian.h>

#define MAX_ARRAY_BYTES (16 << 20)
#define MAX_TEXT 1024
#define MAX_STRING_STEPS 4096 // Through the parts of a string, in one reading.
#define FIRST_PROGRAM_TYPE 1024 // Those of JavaScript's own objects are higher.
#define WEAK_BIT UINT64_C(2)

enum {
	STRING_LENGTH = 12,
	STRING_FIRST = 16, // Its characters, or what it refers to.
	STRING_SECOND = 24, // A second part, an offset, or the address of external characters.
};

// The bits of a string's type.
enum {
	SEQUENTIAL = 0,
	CONS = 1,
	EXTERNAL = 2,
	SLICED = 3,
	THIN = 5,
	REPRESENTATION = 7,
	ONE_BYTE = 8,
	UNCACHED = 16,
};

static uint64_t read_field(struct v8 *v8, uint64_t object, int64_t offset, unsigned size)
{
	return v8_is_pointer(object)
		       ? memory_uint(&v8->runtime.memory, object - 1 + (uint64_t)offset, size)
		       : 0;
}

uint64_t v8_field(struct v8 *v8, uint64_t object, int64_t offset)
{
	return read_field(v8, object, offset, V8_WORD);
}

uint32_t v8_field32(struct v8 *v8, uint64_t object, int64_t offset)
{
	return (uint32_t)read_field(v8, object, offset, 4);
}

// An object that the collector has moved has an untagged address in place of its map.
int32_t v8_type(struct v8 *v8, uint64_t object)
{
	return v8_map_type(v8, v8_field(v8, object, 0));
}

int32_t v8_map_type(struct v8 *v8, uint64_t map)
{
	struct v8_known_map *known = &v8->maps[map % ARRAY_SIZE(v8->maps)];
	if (map && known->address == map)
		return known->type;
	int32_t at = v8->layout.instance_type;
	if ((int32_t)read_field(v8, v8_field(v8, map, 0), at, 2) != v8->layout.type.map)
		return V8_NO_TYPE;
	int32_t type = (int32_t)read_field(v8, map, at, 2);
	if (type < FIRST_PROGRAM_TYPE)
		*known = (struct v8_known_map){ map, type };
	return type;
}

int32_t v8_array_length(struct v8 *v8, uint64_t array)
{
	uint64_t length = v8_field(v8, array, V8_ARRAY_LENGTH);
	return v8_is_smi(length) ? v8_smi(length) : 0;
}

uint64_t v8_element(struct v8 *v8, uint64_t array, int64_t index)
{
	if (index < 0 || index >= v8_array_length(v8, array))
		return 0;
	return v8_field(v8, array, V8_ARRAY_DATA + index * V8_WORD) & ~WEAK_BIT;
}

uint8_t *v8_bytes(struct v8 *v8, uint64_t array, int32_t offset)
{
	int32_t length = v8_array_length(v8, array);
	if (length <= 0 || length > MAX_ARRAY_BYTES || v8_type(v8, array) == V8_NO_TYPE)
		return NULL;
	uint8_t *bytes = NULL;
	arrsetlen(bytes, (size_t)length);
	if (!memory_read(&v8->runtime.memory, array - 1 + (uint64_t)offset, bytes, (size_t)length))
		arrfree(bytes);
	return bytes;
}

int32_t v8_string_length(struct v8 *v8, uint64_t string)
{
	int32_t type = v8_type(v8, string);
	return type == V8_NO_TYPE || type >= v8->layout.type.first_nonstring
		       ? -1
		       : MAX((int32_t)v8_field32(v8, string, STRING_LENGTH), -1);
}

// Characters that lie together in memory.
struct piece {
	uint64_t address;
	uint32_t count, width;
};

// The piece that begins at @start; an empty one for a failure.
static struct piece find_piece(struct v8 *v8, uint64_t string, uint32_t start, unsigned *steps)
{
	uint32_t count = UINT32_MAX;
	while (++*steps < MAX_STRING_STEPS) {
		int32_t length = v8_string_length(v8, string);
		if (length <= 0 || start >= (uint32_t)length)
			break;
		count = MIN(count, (uint32_t)length - start);
		unsigned type = (unsigned)v8_type(v8, string);
		unsigned kind = type & REPRESENTATION;
		uint32_t width = type & ONE_BYTE ? 1 : 2;
		if (kind == SEQUENTIAL || (kind == EXTERNAL && !(type & UNCACHED))) {
			uint64_t data = kind == EXTERNAL ? v8_field(v8, string, STRING_SECOND)
							 : string - 1 + STRING_FIRST;
			return (struct piece){ data + (uint64_t)start * width, count, width };
		}
		uint64_t first = v8_field(v8, string, STRING_FIRST);
		uint32_t first_length = v8_field32(v8, first, STRING_LENGTH);
		if (kind == CONS && start >= first_length) {
			string = v8_field(v8, string, STRING_SECOND);
			start -= first_length;
		} else if (kind == SLICED) {
			start += (uint32_t)v8_smi(v8_field(v8, string, STRING_SECOND));
			string = first;
		} else if (kind == CONS || kind == THIN) {
			string = first;
		} else {
			break;
		}
	}
	return (struct piece){ 0 };
}

// Turn the characters that have been read into the start of @units into units, from the end.
static void widen(uint16_t *units, size_t count, uint32_t width)
{
	const uint8_t *raw = (const uint8_t *)units;
	uint8_t some[16];
	for (; width == 1 && count >= sizeof(some); count -= sizeof(some)) {
		memcpy(some, raw + count - sizeof(some), sizeof(some));
		for (size_t i = 0; i < sizeof(some); i++)
			units[count - sizeof(some) + i] = some[i];
	}
	while (count--)
		units[count] = width == 1 ? raw[count] : le16toh(units[count]);
}

bool v8_string_read(struct v8 *v8, uint64_t string, uint32_t start, uint32_t count, uint16_t *ret)
{
	unsigned steps = 0;
	while (count) {
		struct piece piece = find_piece(v8, string, start, &steps);
		uint32_t part = MIN(piece.count, count);
		if (!part || !memory_read(&v8->runtime.memory, piece.address, ret,
					  (size_t)part * piece.width))
			return false;
		widen(ret, part, piece.width);
		ret += part;
		start += part;
		count -= part;
	}
	return true;
}

const char *v8_text(struct v8 *v8, uint64_t string)
{
	int32_t length = v8_string_length(v8, string);
	uint32_t count = (uint32_t)MIN(length, MAX_TEXT);
	uint16_t units[MAX_TEXT];
	if (length < 0 || !v8_string_read(v8, string, 0, count, units))
		return NULL;
	char text[3 * MAX_TEXT];
	char *end = text;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t code = units[i];
		if (code >> 10 == 0x36 && i + 1 < count && units[i + 1] >> 10 == 0x37)
			code = 0x10000 + ((code & 0x3ff) << 10) + (units[++i] & 0x3ffU);
		end = string_put_utf8(end, code);
	}
	v8->cached_bytes += (size_t)(end - text);
	return strings_add_bytes(&v8->names, text, (size_t)(end - text));
}
