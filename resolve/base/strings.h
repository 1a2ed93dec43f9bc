// Interned strings: equal strings share one pointer, which lives as long as the pool.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Zero-initialise it. One thread adds to a pool; any thread may read the strings.
struct strings {
	struct pooled_string *table;
};

// NULL gives NULL.
const char *strings_add(struct strings *pool, const char *text);
const char *strings_add_bytes(struct strings *pool, const char *text, size_t length);
const char *strings_format(struct strings *pool, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
size_t strings_count(const struct strings *pool);
void strings_release(struct strings *pool);

static inline bool string_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Whether @word is one of the @words, which spaces separate.
bool string_has_word(const char *words, const char *word);

// Editors put one at the start of a UTF-8 file.
const char *string_skip_byte_order_mark(const char *text);

// Write up to four bytes, and return their end. Zero and what is no character become U+FFFD.
char *string_put_utf8(char *out, uint32_t code);
