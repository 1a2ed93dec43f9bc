// Has stops sample a running thread in place of perf, and perf take over again.
#pragma once

#include "sampler/record/recording.h"

// False if the thread cannot be stopped, so that perf's samples will have to do.
bool stop_fallback_begin(struct recording *recording, struct recorded_thread *thread, int64_t time);
void stop_fallback_end(struct recording *recording, struct recorded_thread *thread, int64_t time);
