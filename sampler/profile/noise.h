/*
 * How far the time of one thing may differ between two recordings by chance.
 *
 * Samples are not independent: one wait is counted many times, and work comes in bursts. So the
 * noise is estimated from how the time varies between the slices of each recording.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NOISE_MAX_SLICES 20

struct noise_series {
	const float *rates; // Seconds for each second, in each slice.
	size_t count; // At least 2.
	double rate; // In all of the recording.
	double periods; // The length of the recording, in times between samples.
	bool has_phases; // Slow changes are the program's own course, which another run repeats.
};

// How many slices a recording of that @length is cut into.
size_t noise_slice_count(int64_t length);

// Whether those are too few to show how much its times vary.
bool noise_is_guessed(int64_t length);

// How many standard deviations a change must have, so that only one comparison of two runs in a
// hundred finds any among @count things that did not change.
double noise_threshold(size_t count);

// The greatest difference between the two rates that counts as chance.
double noise_bound(const struct noise_series *a, const struct noise_series *b, double threshold);
