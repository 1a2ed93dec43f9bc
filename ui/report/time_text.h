// Times within a recording, in words.
#pragma once

#include "sampler/record/span.h"

struct time_text {
	char text[48];
};

// Such as "150 ms", "2.5 s" or "10 min".
struct time_text time_text_length(int64_t length);

// The same in whole seconds, minutes or hours, rounded down so that "at least" stays true.
struct time_text time_text_floor(int64_t length);

// Counted from the start, such as "12.48s" or "1h02m05s", with enough digits to show @precision.
struct time_text time_text_offset(int64_t time, int64_t precision);

// Such as "2025-03-01T10:15:02.481020Z", for a @time by CLOCK_REALTIME.
struct time_text time_text_utc(struct timespec time);

// The same by the local clock, such as "10:15:02.481".
struct time_text time_text_local(struct timespec time);

// Such as "12.48s to 12.63s".
struct time_text time_text_span(struct span span);
