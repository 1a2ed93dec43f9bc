// The thread that makes the stops. Only its exit frees a seized thread that never stops.
#pragma once

#include "sampler/capture/stop.h"
#include "sampler/capture/watchdog.h"

struct tracer;

struct tracer *tracer_create(void);
void tracer_destroy(struct tracer *tracer);

// Run @work on a new tracing thread, and wait for it. If none can start, its stops are refused.
void tracer_call(struct tracer *tracer, void (*work)(void *), void *argument);

// The same, but false if @watchdog, which may be NULL, has given the thread up.
bool tracer_call_watched(struct tracer *tracer, void (*work)(void *), void *argument,
			 struct watchdog *watchdog);

// For that work: give each of @stops (a vector) its result.
void tracer_stop(struct tracer *tracer, struct process *process, struct stop *stops,
		 struct wakeup wakeup, int64_t deadline);

// Whether a thread is still seized. The work must then return soon; its stops are declined.
bool tracer_is_stuck(const struct tracer *tracer);

// A call whose only work is @stops. When it returns, no thread is held any more.
void tracer_run(struct tracer *tracer, struct process *process, struct stop *stops,
		int64_t deadline);

// Wait until no thread is held, and hold none until tracer_resume().
void tracer_suspend(struct tracer *tracer);
void tracer_resume(struct tracer *tracer);
