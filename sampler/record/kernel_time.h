/*
 * perf hides time in the kernel from an ordinary user, but a stop sees who called it. So a thread
 * that is much in the kernel is sampled with stops, for as long as they can cut nothing short.
 */
#pragma once

#include "sampler/record/recording.h"

// perf has taken a sample that stands for @period.
void kernel_time_sample(struct recording *recording, struct recorded_thread *thread, int64_t time,
			int64_t period);

// Once for each batch.
void kernel_time_review(struct recording *recording, struct recorded_thread *thread, int64_t now);

// A peek has found the thread blocked.
void kernel_time_blocked(struct recording *recording, struct recorded_thread *thread);
