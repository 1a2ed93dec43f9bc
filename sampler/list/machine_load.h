// How busy the machine as a whole is.
#pragma once

#include "sampler/list/listing.h"

#define CPU_STATES 8

// Zero-initialise it.
struct machine_counters {
	int64_t read_at;
	uint64_t ticks[CPU_STATES], forks;
};

// Over the time since @counters were read, which this reads anew.
struct machine_load machine_load_read(struct machine_counters *counters);
