/*
 * Hides the EINTR that only a traced thread gets: from our interrupt, or from a signal that it
 * ignores, which the kernel would otherwise have discarded.
 *
 * A restart begins the call's timeout anew, so a stream of signals could put that off for ever.
 * A restarted wait is therefore watched to its end, and made to time out when it is overdue.
 */
#pragma once

#include "sampler/follow/call_stop.h"

// At a signal or an interrupt. Returns whether the call's outcome was changed to @error, or 0.
bool repair_wait(const struct attachment *attachment, struct followed_thread *tracee, int *error);

// At the exit from an interrupted call, it asks for the stop at which that can be repaired.
// It may also change the error, in the thread and in @stop.
void repair_note_call(struct followed_thread *tracee, struct call_stop *stop);
