// One wait for a lock or the disk, from its first sighting on, and who held the lock meanwhile.
#pragma once

#include "sampler/record/stall_log.h"
#include "sampler/record/wait_progress.h"

// What a peek has shown of a blocked thread.
struct wait_sighting {
	int64_t time;
	uint64_t slices; // The thread's, which stay the same for as long as it waits.
	const struct stack *stack; // NULL if there is no sighting.
	struct wait wait; // With its owner.
	uint32_t holder; // That owner's thread, if it is recorded.
	bool holder_awaits_work; // As when a server's threads take turns to accept.
	bool has_resumed; // It is known to have gone back to the wait that we stopped it in.
	struct wait_progress progress;
};

struct tenure {
	pid_t owner;
	enum owner_state state;
	uint32_t thread;
	struct span span; // It ends when the owner was last seen.
};

// All zeros is none.
struct wait_stall {
	struct wait_sighting last;
	struct span span; // It ends when the thread was last known to wait.
	// Of a wait for the GIL whose holder was seen only once, the sleep in which it was. Nothing
	// shows that the thread did not get the GIL after the others. Else all zeros.
	struct span only_sleep;
	struct tenure holder, longest; // The latest, and the longest of those before it.
};

void wait_stall_begin(struct wait_stall *stall, int64_t start, const struct wait_sighting *first);

// Whether @sighting is of the same object from the same place, though the thread may have run.
bool wait_stall_matches(const struct wait_stall *stall, const struct wait_sighting *sighting);

// Whether it may have had the GIL for a moment before @sighting, which matches.
bool wait_stall_may_have_had_gil(const struct wait_stall *stall,
				 const struct wait_sighting *sighting, int64_t gil_interval);

void wait_stall_see(struct wait_stall *stall, const struct wait_sighting *sighting);
void wait_stall_report(const struct wait_stall *stall, uint32_t thread, bool is_open,
		       struct stall_log *log);
