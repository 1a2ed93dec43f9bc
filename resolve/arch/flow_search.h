// Follows every path from one instruction, and keeps what holds at each instruction on all of them.
#pragma once

#include "resolve/arch/symbolic.h"
#include "resolve/base/containers.h"

struct visit {
	uint64_t address;
	const struct flow_state
		*state; // Before the instruction. Most change nothing, and share it.
	struct flow_step step; // Once it has been run.
	bool queued;
	UT_hash_handle hh;
};

// Set the first three fields.
struct flow_search {
	const struct arch *arch;
	struct code code;
	struct link_range bounds;

	struct visit *visits;
	struct visit **queue; // A vector. The first @steps have been run.
	size_t steps;
	struct flow_state **states; // A vector of all that were allocated.
};

void flow_search_release(struct flow_search *search);

// Apply the instruction at @address to @state.
struct flow_step flow_search_decode(const struct flow_search *search, uint64_t address,
				    struct flow_state *state);

// Add a path that starts at @address.
void flow_search_enter(struct flow_search *search, uint64_t address,
		       const struct flow_state *state);

// NULL if no path leads to @address.
struct visit *flow_search_find(const struct flow_search *search, uint64_t address);

// The instruction that is next to be run, or NULL if there is none or the search is too long.
const struct visit *flow_search_peek(const struct flow_search *search);

// Run it, breadth first, and return it.
const struct visit *flow_search_advance(struct flow_search *search);
void flow_search_skip(struct flow_search *search);

bool flow_search_is_too_long(const struct flow_search *search);
