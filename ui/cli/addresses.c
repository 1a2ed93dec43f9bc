#include "ui/cli/addresses.h"

#include <ctype.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#define SEPARATORS " \t\r\n,"

// Whether all from @start to @end is one number in hex.
static bool parse_hex(const char *start, const char *end, uint64_t *ret)
{
	char *stop;
	errno = 0;
	*ret = strtoull(start, &stop, 16);
	return isxdigit((unsigned char)*start) && !errno && stop == end && end - start <= 32;
}

// "libc.so.6+0x1a2b". @name is left alone if there is none before the plus.
static bool parse_sum(const char *start, const char *end, struct strings *pool, const char **name,
		      uint64_t *offset)
{
	const char *plus = memrchr(start, '+', (size_t)(end - start));
	if (plus && plus > start)
		*name = strings_add_bytes(pool, start, (size_t)(plus - start));
	return plus && parse_hex(plus + 1, end, offset);
}

// glibc's backtrace: "prog(+0x1a2b)[0x55…]", "prog(main+0x1d) [0x55…]" or, where the load bias is
// 0, "prog[0x401a2b]" and "prog() [0x401a2b]". @end is at the last "[".
static bool parse_backtrace(const char *start, const char *end, struct strings *pool,
			    struct pasted_address *ret)
{
	if (!parse_hex(end + 1, strchrnul(end, ']'), &ret->live))
		return false;
	ret->value = ret->live;
	ret->in_stack = true;
	end -= end > start && end[-1] == ' ';
	const char *open = end > start ? memrchr(start, '(', (size_t)(end - start)) : NULL;
	if (open && end[-1] == ')') {
		if (open[1] != ')' &&
		    !parse_sum(open + 1, end - 1, pool, &ret->symbol, &ret->value))
			return false;
		end = open;
	}
	if (end > start)
		ret->module = strings_add_bytes(pool, start, (size_t)(end - start));
	return true;
}

// Returns the end of the item that starts at @text, or NULL if it is no address.
static const char *parse_item(const char *text, struct strings *pool, struct pasted_address *ret)
{
	const char *end = text + strcspn(text, SEPARATORS);
	if (parse_hex(text, end, &ret->value))
		return end;
	end = strchr(text, ']');
	const char *open = end ? memrchr(text, '[', (size_t)(end - text)) : NULL;
	if (!open)
		return NULL;
	return (open == text && parse_sum(open + 1, end, pool, &ret->module, &ret->value)) ||
			       parse_backtrace(text, open, pool, ret)
		       ? end + 1
		       : NULL;
}

// Lines of a dump's stack that have no address in any file.
static bool is_filler(const char *line)
{
	return string_starts_with(line, "(inlined)") || string_starts_with(line, "(kernel)") ||
	       string_starts_with(line, "... frames") ||
	       (*line == '#' && !strstr(line, "+0x") && strstr(line, "(the link register"));
}

// A frame of a dump or a trace, or an answer of --resolve. Only its last brackets count.
static bool parse_frame(const char *line, struct strings *pool, struct pasted_address **ret)
{
	const char *open = strrchr(line, '[');
	const char *end = open ? strchr(open, ']') : NULL;
	struct pasted_address address = { .in_stack = *line == '#' &&
						      !string_starts_with(line, "#0 ") };
	if (!end)
		return false;
	// Generated code has only a region, such as [anon].
	if (parse_sum(open + 1, end, pool, &address.module, &address.value))
		arrput(*ret, address);
	else if (address.module)
		return false;
	return true;
}

static struct error *refuse(const char *text, size_t length)
{
	return error_new(EINVAL,
			 "'%.*s' is no address; give it in hex, such as 0x1a2b, or as a frame of "
			 "a dump",
			 (int)MIN(length, 80), text);
}

struct error *addresses_parse(const char *line, struct strings *pool, struct pasted_address **ret)
{
	line = string_skip_byte_order_mark(line);
	line += strspn(line, SEPARATORS);
	if (is_filler(line))
		return NULL;
	if (*line == '#' || strstr(line, " ?? ") || strstr(line, "/0x"))
		return parse_frame(line, pool, ret) ? NULL : refuse(line, strcspn(line, "\r\n"));
	while (*line) {
		struct pasted_address address = { 0 };
		const char *end = parse_item(line, pool, &address);
		if (!end)
			return refuse(line, strcspn(line, SEPARATORS));
		arrput(*ret, address);
		line = end + strspn(end, SEPARATORS);
	}
	return NULL;
}
