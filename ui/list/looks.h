// Looks at the processes that are on view, in the background, and keeps what was found. A look
// that some process holds up is left behind, and others go on without that process.
#pragma once

#include "ui/list/where.h"

// Zero-initialise it.
struct looks {
	struct look *current; // NULL before the first.
	struct look **left_behind; // A vector.
	struct where *found; // A hash map by key.
	uint64_t listing; // How many there have been.
};

// Forget what was found of processes that have ended or changed.
void looks_note_listing(struct looks *looks, const struct listing *listing);

// Of the vector @on_view, look at those that need it, unless a look is under way: then false.
// The @selected one, which may be NULL, comes first and is looked at more often.
bool looks_start(struct looks *looks, const struct listed_process *const *on_view,
		 const struct listed_process *selected);

// Readable when the look has ended; -1 if there is none.
int looks_fd(const struct looks *looks);

// Returns whether there is news.
bool looks_collect(struct looks *looks);

// Have the look end soon, and so close its perf events.
void looks_interrupt(struct looks *looks);

// NULL if nothing is known.
const struct where *looks_find(const struct looks *looks, const struct listed_process *process);

// Whether a look is still waiting for @process.
bool looks_are_held_up_by(const struct looks *looks, const struct listed_process *process);

// False if some thread cannot be ended. Then exit without running destructors.
bool looks_try_release(struct looks *looks);
