/*
 * Samples the start of new threads and processes densely.
 *
 * A timer that a thread inherits first fires after a whole period, so a short life is seen late or
 * not at all. A thread that starts others therefore gets a fast timer for them to inherit. Closing
 * it is the only way to take it from one that turns out to live long, so it is then replaced.
 */
#pragma once

#include "sampler/record/recording.h"

// @thread is a launched program that has yet to call exec.
void short_lives_launch(struct recording *recording, struct recorded_thread *thread);

void short_lives_fork(struct recording *recording, struct recorded_thread *parent,
		      struct recorded_thread *child);
void short_lives_exit(struct recording *recording, const struct recorded_thread *thread);

// Every sample from a fast timer, wanted or not. @thread is NULL if it is not followed.
void short_lives_sample(struct recording *recording, struct recorded_thread *thread,
			const struct perf_record *sample);

// The stack of @sample was cut. Returns whether that is due to a small copy, which then ends.
bool short_lives_explain_cut(struct recording *recording, const struct perf_record *sample);

// Whether a fast timer is sampling @thread at @time, so that slower ones are to be ignored.
bool short_lives_is_sampling(const struct recording *recording,
			     const struct recorded_thread *thread, int64_t time);

// Open, change and close fast timers. Records have been read up to @now.
void short_lives_apply(struct recording *recording, int64_t now);
