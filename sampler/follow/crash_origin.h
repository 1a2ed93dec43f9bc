// Works out which thread a crash began in, and why.
#pragma once

#include "sampler/follow/attachment.h"

// Thread @tid of @snapshot got the signal of @fatal. Marks the crashed thread, and puts it first.
void crash_find_origin(const struct attachment *attachment, const struct process *process,
		       pid_t tid, const struct fault *fatal, struct snapshot *snapshot);
