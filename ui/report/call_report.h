// A traced system call with its backtrace, as text and as a line of JSON.
#pragma once

#include <stdio.h>

#include "sampler/follow/finding.h"

void call_write_text(FILE *stream, const struct call *call);
void call_write_json(FILE *stream, const struct call *call);
