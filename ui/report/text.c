#include "ui/report/text.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

uint32_t text_next(const char **text)
{
	static const uint32_t lowest[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)(*text)++;
	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return TEXT_INVALID;
	unsigned following = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
	uint32_t code = bytes[0] & (0x3fU >> following);
	for (unsigned i = 1; i <= following; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return TEXT_INVALID;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < lowest[following] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return TEXT_INVALID;
	*text += following;
	return code;
}

static bool is_invalid(uint32_t code)
{
	return code == TEXT_INVALID;
}

static bool is_unsafe(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || is_invalid(code);
}

static char *escape(const char *text, bool (*needs_escape)(uint32_t code))
{
	char *escaped = xmalloc(4 * strlen(text) + 1);
	char *end = escaped;
	while (*text) {
		const char *start = text;
		bool spell_out = needs_escape(text_next(&text));
		for (; start < text; start++) {
			if (spell_out)
				end += sprintf(end, "\\x%02x", (uint8_t)*start);
			else
				*end++ = *start;
		}
	}
	*end = '\0';
	return escaped;
}

char *text_escape(const char *text)
{
	return escape(text, is_unsafe);
}

char *text_repair(const char *text)
{
	return escape(text, is_invalid);
}

int text_length(const char *text)
{
	int length = 0;
	while (*text) {
		const char *start = text;
		length += is_unsafe(text_next(&text)) ? 4 * (int)(text - start) : 1;
	}
	return length;
}

int text_print(FILE *stream, const char *text)
{
	SCOPED(free_pointer) char *escaped = text_escape(text);
	fputs(escaped, stream);
	return text_length(text);
}

void text_print_padded(FILE *stream, const char *text, int width)
{
	int printed = text_print(stream, text);
	fprintf(stream, "%*s", MAX(width - printed, 0), "");
}
