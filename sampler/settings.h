// What the user has asked of the sampler.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sampler/capture/method.h"

struct sampler_settings {
	enum sampler_choice sampler;
	const char *thread_pattern; // NULL for all threads.
	int64_t period; // Between samples.
	int64_t every; // A recording starts afresh this often: a multiple of SPAN_GRAIN, or 0.
	bool cpu_only;
	bool children; // Descendants too, present and future.
	bool all; // Every process of a scope, present and future: --all or --cgroup.
	const char *cgroup; // With that: as the user named it, or NULL for the machine.
	bool kernel; // Kernel frames too.
	bool locals; // A dump may hold the program's data.
	bool with_commands; // Command lines are read.
	bool with_waits; // A recording says what each blocked stack waits for.
	bool with_tasks; // A recording counts goroutines and other tasks.
	int64_t sought_stalls; // With waits: no stall of this length should be missed. Or 0.
};
