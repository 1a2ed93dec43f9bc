#include "resolve/base/cursor.h"

uint64_t cursor_uleb(struct cursor *cursor)
{
	uint64_t value = 0;
	uint64_t at = cursor->offset;
	for (unsigned shift = 0; shift < 64 && !cursor->failed && at < cursor->bytes.size;
	     shift += 7) {
		uint64_t byte = cursor->bytes.data[at++];
		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80)) {
			cursor->offset = at;
			return value;
		}
	}
	cursor->failed = true;
	return 0;
}

const char *cursor_string(struct cursor *cursor)
{
	const char *start = (const char *)cursor_take(cursor, 0);
	if (!start)
		return NULL;
	size_t length = strnlen(start, cursor->bytes.size - cursor->offset);
	return (const char *)cursor_take(cursor, length + 1);
}
