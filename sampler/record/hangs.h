// Under --all and --cgroup, a process whose files in /proc do not answer holds up none of the rest.
#pragma once

#include "sampler/record/recording.h"

/**
 * As tracer_call(). Under those options, it also returns if the thread has been left behind in the
 * middle of @work. The process that it waits for is then out of the recording, and the recording is
 * fit for @work to be called again.
 */
void hangs_call(struct recording *recording, void (*work)(void *), void *argument);

// Free what is kept for threads that have come back. Their processes may be taken up again.
void hangs_review(struct recording *recording);
void hangs_release(struct recording *recording);
