// The part of a recording that asks runtimes for their threads' names.
#pragma once

#include "sampler/record/recording.h"

// It does nothing until it is due.
void runtime_poll_names(struct recording *recording, int64_t now);

// A name that does not fit is cut between two characters.
struct task_name runtime_fit_name(const char *text);
