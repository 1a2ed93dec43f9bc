// One stall as --stalls prints it. Its profile's sites must have been updated.
#pragma once

#include <stdio.h>

#include "sampler/profile/stalls.h"

// @started_at is the start of the recording, by CLOCK_REALTIME.
void stall_write_text(FILE *stream, const struct stall *stall, int64_t started_at);
void stall_write_json(FILE *stream, const struct stall *stall, int64_t started_at);
