// Makes text from the target safe to show.
#pragma once

#include <stdint.h>
#include <stdio.h>

#define TEXT_INVALID UINT32_MAX

// Decode one UTF-8 character, whatever the locale, or else one byte as TEXT_INVALID.
uint32_t text_next(const char **text);

// With controls, bidirectional overrides and invalid UTF-8 spelled as \xNN. The caller frees it.
char *text_escape(const char *text);

// The same for invalid UTF-8 alone, for formats that have their own escapes.
char *text_repair(const char *text);

// Write the escaped text, and return how many characters that took.
int text_print(FILE *stream, const char *text);
int text_length(const char *text);

// The same, followed by spaces up to @width.
void text_print_padded(FILE *stream, const char *text, int width);
