#include "resolve/base/strings.h"

#include <stdarg.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

struct pooled_string {
	UT_hash_handle hh;
	char text[];
};

const char *strings_add_bytes(struct strings *pool, const char *text, size_t length)
{
	struct pooled_string *entry;
	HASH_FIND(hh, pool->table, text, length, entry);
	if (!entry) {
		entry = xcalloc(1, sizeof(*entry) + length + 1);
		memcpy(entry->text, text, length);
		HASH_ADD_KEYPTR(hh, pool->table, entry->text, length, entry);
	}
	return entry->text;
}

const char *strings_add(struct strings *pool, const char *text)
{
	return text ? strings_add_bytes(pool, text, strlen(text)) : NULL;
}

const char *strings_format(struct strings *pool, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_pointer) char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return strings_add(pool, text);
}

size_t strings_count(const struct strings *pool)
{
	return HASH_COUNT(pool->table);
}

void strings_release(struct strings *pool)
{
	hash_release(pool->table, free);
}

bool string_has_word(const char *words, const char *word)
{
	size_t length = strlen(word);
	for (const char *at = words; length && (at = strstr(at, word)); at++) {
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	}
	return false;
}

const char *string_skip_byte_order_mark(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";
	return string_starts_with(text, mark) ? text + strlen(mark) : text;
}

char *string_put_utf8(char *out, uint32_t code)
{
	if (!code || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		code = 0xfffd;
	unsigned more = (code >= 0x80) + (unsigned)(code >= 0x800) + (code >= 0x10000);
	*out++ = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
	while (more--)
		*out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return out;
}
