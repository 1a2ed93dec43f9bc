// Parsers for the values of options. An error says what was expected.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "resolve/base/error.h"

struct error *value_parse_count(const char *text, long lowest, long highest, long *ret);

// Such as 10, 1.5, 500ms or 2m.
struct error *value_parse_time(const char *text, int64_t *ret);

// The same, or 0.
struct error *value_parse_offset(const char *text, int64_t *ret);

// The index of @text among @choices, which ends with NULL.
struct error *value_parse_choice(const char *text, const char *const *choices, size_t *ret);
