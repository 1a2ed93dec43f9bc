#include "resolve/runtime/v8/safepoints.h"

#include "resolve/base/scoped.h"

#define MAX_ENTRIES 65536

// Its numbers have any size up to 7.
static uint64_t take_number(struct cursor *cursor, unsigned size)
{
	uint64_t value = 0;
	for (unsigned i = 0; i < size; i++)
		value |= cursor_uint(cursor, 1) << 8 * i;
	return value;
}

struct v8_call *v8_calls_read(struct v8 *v8, uint64_t start, uint32_t size, bool is_maglev)
{
	struct memory *memory = &v8->runtime.memory;
	struct v8_safepoint_header header =
		is_maglev ? v8->layout.maglev_safepoints : v8->layout.turbofan_safepoints;
	uint64_t table = start + size;
	uint64_t count = memory_uint(memory, table + (uint64_t)header.length, 4);
	unsigned format = (unsigned)memory_uint(memory, table + (uint64_t)header.length + 4, 4);
	bool has_trampolines = format & 1;
	unsigned pc_size = format >> 4 & 7;
	unsigned index_size = has_trampolines ? format >> 7 & 7 : 0;
	unsigned trampoline_size = has_trampolines ? pc_size : 0;
	unsigned rest_size = (format >> 1 & 7) + is_maglev;
	size_t bytes = count * (pc_size + index_size + trampoline_size + rest_size);
	if (!header.size || !count || !pc_size || count > MAX_ENTRIES)
		return NULL;
	SCOPED(free_pointer) uint8_t *entries = xmalloc(bytes);
	if (!memory_read(memory, table + (uint64_t)header.size, entries, bytes))
		return NULL;
	struct cursor cursor = cursor_at((struct bytes){ entries, bytes }, 0, false);
	struct v8_call *calls = NULL;
	for (uint64_t previous = 0; count; count--) {
		uint64_t end = take_number(&cursor, pc_size);
		int32_t record = (int32_t)(take_number(&cursor, index_size) - 1);
		uint64_t trampoline = take_number(&cursor, trampoline_size); // Plus one.
		cursor_take(&cursor, rest_size);
		if (end < previous || end > size || trampoline > size) {
			arrfree(calls);
			return NULL;
		}
		previous = end;
		arrput(calls, ((struct v8_call){ end, (uint32_t)end, record, .frames = NULL }));
		if (trampoline)
			arrput(calls, ((struct v8_call){ trampoline - 1, (uint32_t)end, record,
							 .frames = NULL }));
	}
	vec_sort(calls, compare_leading_key);
	return calls;
}
