// Finds and follows a live process's lists of generated code. Nothing is done before a stack has
// been seen to run through code that has no file.
#pragma once

#include "resolve/base/pacer.h"
#include "resolve/space/space.h"
#include "sampler/target/proc_handle.h"

// Zero-initialise it.
struct jit_search {
	struct pacer pacer;
	struct searched_file *searched; // A hash map.
	uint32_t generation; // The space's, when its files were last searched.
};

// Leaves it ready for use.
void jit_search_clear(struct jit_search *search);

// Read the lists again, unless that costs too much. Returns whether they have changed.
bool jit_search_follow(struct jit_search *search, struct proc_handle *proc, struct space *space);
