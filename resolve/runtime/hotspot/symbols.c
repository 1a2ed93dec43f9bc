#include "resolve/runtime/hotspot/symbols.h"

#define MAX_SYMBOL 1024

char *java_text_from_units(const uint16_t *units, size_t count)
{
	char *text = xmalloc(3 * count + 1);
	char *end = text;
	for (size_t i = 0; i < count; i++) {
		uint32_t code = units[i];
		if (code >> 10 == 0x36 && i + 1 < count && units[i + 1] >> 10 == 0x37)
			code = 0x10000 + ((code & 0x3ff) << 10 | (units[++i] & 0x3ff));
		end = string_put_utf8(end, code);
	}
	*end = '\0';
	return text;
}

// Class files encode each unit of UTF-16 by itself, in one to three bytes, and never as a zero.
static char *decode(struct bytes bytes)
{
	uint16_t units[MAX_SYMBOL];
	size_t count = 0;
	for (struct cursor cursor = cursor_at(bytes, 0, false); cursor.offset < bytes.size;) {
		unsigned code = (unsigned)cursor_uint(&cursor, 1);
		unsigned more = (code >= 0xc0) + (unsigned)(code >= 0xe0);
		if (!code || code >= 0xf0 || (code >= 0x80 && !more))
			return NULL;
		code &= more ? 0x3fU >> more : 0x7f;
		while (more--) {
			unsigned next = (unsigned)cursor_uint(&cursor, 1);
			if (next >> 6 != 2)
				return NULL;
			code = code << 6 | (next & 0x3f);
		}
		units[count++] = (uint16_t)code;
	}
	return java_text_from_units(units, count);
}

static char *read_symbol(struct jvm *jvm, uint64_t symbol)
{
	uint8_t body[MAX_SYMBOL];
	uint64_t length = jvm_uint(jvm, symbol + jvm->layout.at.symbol_length, 2);
	return length && length <= sizeof(body) &&
			       memory_read(&jvm->runtime.memory,
					   symbol + jvm->layout.at.symbol_body, body, length)
		       ? decode((struct bytes){ body, length })
		       : NULL;
}

char *java_pool_symbol(struct jvm *jvm, uint64_t pool, uint64_t index)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	return index && index < jvm_uint(jvm, pool + at->pool_length, 4)
		       ? read_symbol(jvm, jvm_word(jvm, pool + at->pool_size + WORD * index))
		       : NULL;
}

char *java_class_name(struct jvm *jvm, uint64_t class)
{
	char *name = read_symbol(jvm, jvm_word(jvm, class + jvm->layout.at.class_name));
	for (char *at = name; at && *at; at++) {
		if (*at == '/')
			*at = '.';
	}
	char *address = name ? strstr(name, "+0x") : NULL;
	if (address)
		*address = '\0';
	return name;
}
