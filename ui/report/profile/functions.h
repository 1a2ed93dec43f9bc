// A profile's time by function. An inlined function counts as one of its own.
#pragma once

#include "sampler/profile/profile.h"

struct function_key {
	const char *name, *module;
};

struct function {
	struct function_key key;
	size_t index; // Counts from 0.
	int64_t self, total;
	const struct stack *hottest; // Of the stacks that it is in; by preference, as the leaf.
	int64_t hottest_weight;
	bool hottest_is_own;
	const void *counted_in; // Recursion must not count a stack twice.
	UT_hash_handle hh;
};

// Zero-initialise it. A function keeps its address for as long as the table lives.
struct functions {
	struct strings strings;
	struct function *table; // A hash map.
	struct function ***by_site; // A vector, by site ID, of what functions_at() has given.
	struct function **ranked; // A vector of those that have time, by self time.
	int64_t total;
};

// Sum the profile up. Call it only once.
void functions_tally(struct functions *functions, const struct profile *profile, bool cpu_only);

// A vector of the functions at @site, innermost first, as named when it was first asked for.
struct function **functions_at(struct functions *functions, const struct site *site);

double functions_percent(const struct functions *functions, int64_t time);
void functions_release(struct functions *functions);
