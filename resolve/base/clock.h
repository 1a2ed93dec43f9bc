// Times are nanoseconds of CLOCK_MONOTONIC, the clock that perf records are stamped with.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec time = { 0 };
	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

// The CPU time of the calling thread.
static inline int64_t clock_thread_cpu(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

// Negative times become zero, so that a deadline that has passed means "do not wait".
static inline struct timespec clock_timespec(int64_t time)
{
	return time > 0 ? (struct timespec){ time / SECOND, time % SECOND }
			: (struct timespec){ 0 };
}

static inline void clock_cond_init(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
}

// For a condition from clock_cond_init(). False once @deadline has passed.
static inline bool clock_cond_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
				   int64_t deadline)
{
	struct timespec until = clock_timespec(deadline);
	return pthread_cond_timedwait(condition, lock, &until) == 0;
}
