// Feeds a stall watch that has no switch records from readings of schedstat.
#pragma once

#include "sampler/record/stall_watch.h"

// It may read more of @task.
void stall_polls_read(struct stall_watch *watch, const struct task *task, int64_t time,
		      const struct schedstat *stat);

// One of these may follow a reading.
void stall_polls_see_running(struct stall_watch *watch, const struct task *task);
void stall_polls_see(struct stall_watch *watch, const struct wait_sighting *sighting);

// @starved is how long it has been runnable without getting a CPU.
void stall_polls_report_open(struct stall_watch *watch, int64_t starved);

// When to peek again, if the last peek may have met the timeout of a wait for the GIL; else NEVER.
int64_t stall_polls_gil_peek_due(const struct stall_watch *watch, int64_t now);
