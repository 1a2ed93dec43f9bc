// The functions that most of a process's samples fall in.
#pragma once

#include "sampler/list/cpu_sampler.h"

#define HOT_FUNCTIONS 3

// A name is NULL where no symbol covers the code.
struct hot_function {
	const char *name, *module;
	const char *caller; // Of a function in the C library; else NULL.
	unsigned samples; // 0 if this entry is not used.
};

// From the vector @samples, whose sites have been named. The hottest comes first.
void hot_functions_find(const struct cpu_sample *samples, struct hot_function ret[HOT_FUNCTIONS]);
