// Finds where some of the listed processes are: their hottest functions, or a wait. It stops no
// thread, and has perf events open only during a look.
#pragma once

#include "sampler/list/hot_functions.h"
#include "sampler/list/telling_wait.h"

// Its strings and sites last until the next look.
struct whereabouts {
	const struct listed_process *process;
	struct error *refusal; // Why nothing more is known, or NULL. The caller destroys it.
	bool lacks_names; // Some are still being read, so it is worth another look.

	unsigned samples;
	struct hot_function hot[HOT_FUNCTIONS]; // Hottest first.
	bool hides_kernel; // The samples are only of the time outside the kernel.
	const char *unread_runtime; // Such as "Python", if its frames would take a stop; or NULL.

	struct telling_wait waiting;
};

// One thread at a time may look.
struct locator;

struct locator *locator_create(void);

// False, with nothing freed, if a file is still being read.
bool locator_try_destroy(struct locator *locator);

/**
 * Look at the vector @processes, in that order: always at the first, and at as many more as a
 * small share of a CPU allows. This may block for good. The caller frees the vector.
 */
struct whereabouts *locator_look(struct locator *locator, const struct listed_process *processes);

// Whether it has gathered so much that a new one should take over.
bool locator_is_worn(struct locator *locator);

// These two are for other threads. The process that has long held up a look, or 0.
pid_t locator_stuck_on(const struct locator *locator);
// Have the look that is under way, or about to begin, end soon.
void locator_interrupt(struct locator *locator, bool interrupted);
