// Turns the stops at selected system calls into findings, with the results that the program saw.
#pragma once

#include "sampler/follow/call_stop.h"

void calls_note_stop(const struct attachment *attachment, struct followed_thread *tracee,
		     const struct call_stop *stop);

// The call that was interrupted will now end with @error, or 0, or be restarted.
void calls_note_repair(const struct attachment *attachment, struct followed_thread *tracee,
		       int error);

// We shall not see the thread's calls return.
void calls_give_up(const struct attachment *attachment, struct followed_thread *tracee);
