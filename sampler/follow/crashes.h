// Tells a crash from a signal that the program survives, and turns it into a finding.
#pragma once

#include "sampler/follow/attachment.h"

// At the delivery of @signal. After a crash it returns true, and the process is leaving.
bool crashes_note_signal(struct attachment *attachment, struct followed_thread *tracee, int signal);

// For the signals that the kernel delivers without a stop, such as a seccomp filter's SIGSYS.
void crashes_note_exit(struct attachment *attachment, struct followed_thread *tracee);

// Once the crashed thread has been let go: the others must not run on before it has killed them.
void crashes_await_death(struct attachment *attachment);
