#include "resolve/runtime/v8/positions.h"

#include "resolve/image/exports.h"
#include "resolve/runtime/v8/heap.h"

#define IS_EXTERNAL 1 // A position in V8's own C++ source.
#define FEWEST_BYTECODES 160
#define PREFIXES 2 // The first bytecodes, which widen the operands of the next.

struct v8_position v8_position_unpack(uint64_t packed)
{
	// Both are stored plus one.
	return (struct v8_position){
		packed & IS_EXTERNAL ? -1 : (int32_t)(packed >> 1 & 0x3fffffff) - 1,
		(int32_t)(packed >> 31 & 0xffff) - 1,
	};
}

static struct cursor cursor_on(const uint8_t *vector)
{
	return cursor_at((struct bytes){ vector, arrlenu(vector) }, 0, false);
}

static bool has_more(const struct cursor *cursor)
{
	return !cursor->failed && cursor->offset < cursor->bytes.size;
}

// A row's start is stored plus one, since a function's entry comes before its offset 0.
static void add_row(struct v8_position_row **rows, uint64_t start, struct v8_position position)
{
	if (!arrlen(*rows) || arrlast(*rows).position.offset != position.offset ||
	    arrlast(*rows).position.inlining != position.inlining)
		arrput(*rows, ((struct v8_position_row){ start, position }));
}

// Each row is two steps from the last. The first has flags in its lowest bits, and the second its
// sign.
struct v8_position_row *v8_positions_read(struct v8 *v8, uint64_t table)
{
	uint8_t *bytes = v8_bytes(v8, table, V8_ARRAY_DATA);
	struct cursor cursor = cursor_on(bytes);
	struct v8_position_row *rows = NULL;
	for (uint64_t start = 0, packed = 0; has_more(&cursor);) {
		start += (uint32_t)cursor_uleb(&cursor) >> v8->layout.position_flags;
		uint64_t step = cursor_uleb(&cursor);
		packed += step >> 1 ^ -(step & 1);
		add_row(&rows, start, v8_position_unpack(packed));
	}
	if (cursor.failed)
		arrfree(rows);
	arrfree(bytes);
	return rows;
}

// V8's table has one row for each width of operands. Not every build exports it, but its rows begin
// with the same few bytecodes in every release: the prefixes, and the debugger's breakpoints.
static void find_bytecode_sizes(struct v8 *v8)
{
	static const uint8_t narrow[] = { 1, 1, 1, 1, 1, 2, 3, 4, 5 };
	static const uint8_t wide[] = { 1, 1, 1, 1, 1, 3, 5, 7, 9 };
	const struct image *image = v8->runtime.memory.module->image;
	struct link_range symbol =
		exports_find(image, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE");
	vec_each(segment, image->segments) {
		struct bytes bytes =
			image_bytes_at(image, symbol.start.v ? symbol.start : segment->start);
		const uint8_t *first =
			bytes.data && !segment->writable && (symbol.start.v || !segment->executable)
				? memmem(bytes.data, bytes.size, narrow, sizeof(narrow))
				: NULL;
		if (!first ||
		    bytes.size - (size_t)(first - bytes.data) < sizeof(v8->bytecodes.sizes))
			continue;
		const uint8_t *second = memmem(first, 256 + sizeof(wide), wide, sizeof(wide));
		size_t count = second ? (size_t)(second - first) : 0;
		for (size_t i = 0; count >= FEWEST_BYTECODES && i < 3; i++)
			memcpy(v8->bytecodes.sizes[i], first + i * count, count);
		if (count >= FEWEST_BYTECODES)
			return;
	}
}

static bool skip_bytecode(const struct v8 *v8, struct cursor *cursor)
{
	size_t width = 0;
	uint64_t bytecode = cursor_uint(cursor, 1);
	if (bytecode < PREFIXES) {
		width = bytecode + 1;
		bytecode = cursor_uint(cursor, 1);
	}
	unsigned size = v8->bytecodes.sizes[width][bytecode];
	return size && cursor_take(cursor, size - 1);
}

// The table has the size of the prologue, and then that of each bytecode's machine code.
struct v8_position_row *v8_positions_read_baseline(struct v8 *v8, uint64_t table, uint64_t bytecode)
{
	if (!v8->bytecodes.sought)
		find_bytecode_sizes(v8);
	v8->bytecodes.sought = true;
	uint8_t *table_bytes = v8_bytes(v8, table, V8_ARRAY_DATA);
	uint8_t *program_bytes = v8_bytes(v8, bytecode, v8->layout.bytecode.data);
	struct cursor sizes = cursor_on(table_bytes);
	struct cursor program = cursor_on(program_bytes);
	struct v8_position_row *rows = NULL;
	uint64_t start = 1 + (uint32_t)cursor_uleb(&sizes);
	bool fits = true;
	while (fits && has_more(&sizes)) {
		add_row(&rows, start,
			(struct v8_position){ (int32_t)program.offset, V8_NOT_INLINED });
		start += (uint32_t)cursor_uleb(&sizes);
		fits = skip_bytecode(v8, &program);
	}
	if (!fits || sizes.failed || has_more(&program))
		arrfree(rows);
	arrfree(table_bytes);
	arrfree(program_bytes);
	return rows;
}

struct v8_position v8_positions_find(const struct v8_position_row *rows, int64_t offset,
				     int32_t before)
{
	const struct v8_position_row *row = vec_floor(rows, (uint64_t)(offset + 1));
	return row ? row->position : (struct v8_position){ before, V8_NOT_INLINED };
}
