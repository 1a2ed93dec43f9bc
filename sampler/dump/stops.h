// The part of a dump that uses ptrace.
#pragma once

#include "sampler/capture/tracer.h"
#include "sampler/dump/dumped_thread.h"

// Stop and capture each thread that is due for it.
void gathering_make_stops(struct gathering *gathering, struct tracer *tracer);
