// A second thread for a few milliseconds of work, on another CPU than the caller's.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#define SIDE_THREAD_MIN_TASKS 256 // For fewer, it saves less than a wait for its CPU may cost.

struct side_thread {
	pthread_t thread;
	cpu_set_t allowed;
	bool started;
};

/**
 * It keeps off the CPUs in @busy too, and does not start if none is left. So @run must take its
 * work from a list that the caller works through as well.
 */
void side_thread_start(struct side_thread *side, const cpu_set_t *busy, void *(*run)(void *),
		       void *argument);
void side_thread_join(struct side_thread *side);
