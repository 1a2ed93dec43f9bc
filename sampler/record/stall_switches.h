// Feeds an exact stall watch from perf's switch records.
#pragma once

#include "sampler/record/stall_watch.h"

void stall_switches_switch(struct stall_watch *watch, int64_t time, enum phase phase);

// The records up to @time have been read.
void stall_switches_catch_up(struct stall_watch *watch, int64_t time);

/**
 * When to peek again, if the last polls have added nothing to what may be a wait for the GIL; else
 * NEVER.
 *
 * Such a wait must be seen in two of its sleeps, and the timeout between them spoils a peek.
 */
int64_t stall_switches_gil_peek_due(const struct stall_watch *watch, int64_t now);

// Whether a wait has ended that may have been a stall for a CPU, which only schedstat can show.
bool stall_switches_want_reading(const struct stall_watch *watch);

// A reading of schedstat just after the records. Returns a long delay that it shows, or all zeros.
struct span stall_switches_read(struct stall_watch *watch, int64_t time,
				const struct schedstat *stat);

// @woken_by is when it was found runnable though the records have it blocked; or 0.
void stall_switches_report_open(struct stall_watch *watch, int64_t now, int64_t woken_by);
