// A frame's variables and a thread's registers, as text and as JSON.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "resolve/values/variable.h"

// Those of the vector @variables that are at @depth: a line each, after @indent spaces.
void variables_write_text(FILE *stream, const struct variable *variables, size_t depth, int indent);
void variables_put_json(json_t *frame, const struct variable *variables, size_t depth);

void registers_write_text(FILE *stream, const struct variable *registers);
void registers_put_json(json_t *thread, const struct variable *registers);
