/*
 * Gives up on a thread that a file of /proc/PID keeps waiting.
 *
 * Those files wait for locks of their process, such as that of its memory map, which it may hold
 * for good. Only SIGKILL ends such a wait, so the thread is left where it is. It exits as soon as
 * its call returns, and another can carry on with what it was doing.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Zero-initialise it. It must outlive the thread.
struct watchdog {
	pthread_t thread;
	_Atomic pid_t tid;
	_Atomic int state;
	int64_t cpu_time, still_since;
	pid_t culprit; // Once the thread has been given up: the process that it waits for.
};

// The thread that is to be watched calls this first; with NULL, if it is only to be interrupted.
void watchdog_enter(struct watchdog *watchdog);

// Make any wait of that thread's fail with EINTR, if a signal can.
void watchdog_interrupt(pthread_t thread);

// Call it often, from another thread. Returns whether the thread has been given up.
bool watchdog_check(struct watchdog *watchdog);

// Whether such a thread has exited. Until then, the kernel may write to the buffer of its call.
bool watchdog_try_join(struct watchdog *watchdog);
