#include "sampler/profile/noise.h"

#include <math.h>
#include <sys/param.h>

#include "resolve/base/clock.h"

#define MIN_SLICE (100 * MILLISECOND)
#define AMPLE_SLICES (NOISE_MAX_SLICES / 2)
#define FALSE_ALARMS 0.01
#define MAX_CORRELATION 0.8
#define MIN_FREEDOM 2.0
// Caches, addresses and clock speeds make whole runs differ a little, however long they are.
#define DRIFT 0.03

// Of a recording's mean rate.
struct estimate {
	double variance;
	double freedom; // Its degrees of freedom.
};

size_t noise_slice_count(int64_t length)
{
	return (size_t)MAX(MIN(length / MIN_SLICE, NOISE_MAX_SLICES), 2);
}

bool noise_is_guessed(int64_t length)
{
	return noise_slice_count(length) < AMPLE_SLICES;
}

// Bonferroni's correction.
double noise_threshold(size_t count)
{
	double threshold = 2;
	while (erfc(threshold / M_SQRT2) * (double)count > FALSE_ALARMS)
		threshold += 0.01;
	return threshold;
}

static double square(double value)
{
	return value * value;
}

static struct estimate estimate(const struct noise_series *series)
{
	double count = (double)series->count;
	double mean = 0;
	for (size_t i = 0; i < series->count; i++)
		mean += series->rates[i] / count;
	// The second is the variance as neighbouring slices show it, which slow changes do not
	// raise.
	double spread = 0;
	double steps = 0;
	for (size_t i = 0; i < series->count; i++) {
		spread += square(series->rates[i] - mean) / (count - 1);
		steps +=
			i ? square(series->rates[i] - series->rates[i - 1]) / (2 * (count - 1)) : 0;
	}
	if (series->has_phases)
		return (struct estimate){ steps / count, MAX(2 * (count - 1) / 3, MIN_FREEDOM) };
	// Slices that resemble their neighbours count for fewer.
	double correlation = spread > steps ? MIN(1 - steps / spread, MAX_CORRELATION) : 0;
	double effective = MAX(count * (1 - correlation) / (1 + correlation), 1);
	return (struct estimate){ spread / effective, MAX(effective - 1, MIN_FREEDOM) };
}

// What counting samples gives at the least. It decides for what was seen in only a few.
static double sampling_variance(const struct noise_series *series)
{
	double chance = MIN(series->rate, 0.5);
	return chance * (1 - chance) / MAX(series->periods, 1);
}

// The quantile of Student's t that is as rare as @threshold is for a normal distribution.
static double widen(double threshold, double freedom)
{
	return sqrt(freedom * expm1(square(threshold) * (freedom - 1.5) / square(freedom - 1)));
}

// Welch's test.
static double bound_by_variance(const struct noise_series *a, const struct noise_series *b,
				double threshold)
{
	struct estimate first = estimate(a);
	struct estimate second = estimate(b);
	double variance = first.variance + second.variance;
	double weight =
		square(first.variance) / first.freedom + square(second.variance) / second.freedom;
	return weight > 0 ? widen(threshold, square(variance) / weight) * sqrt(variance) : 0;
}

// How far any slice strays from the rate in one @direction, which is 1 or -1.
static double reach(const struct noise_series *series, double direction)
{
	double farthest = 0;
	for (size_t i = 0; i < series->count; i++)
		farthest = MAX(farthest, direction * (series->rates[i] - series->rate));
	return farthest;
}

// A slow drift leaves that test few degrees of freedom, though no two slices may come near.
static double bound_by_reach(const struct noise_series *a, const struct noise_series *b)
{
	if (MIN(a->count, b->count) < AMPLE_SLICES)
		return INFINITY;
	double direction = a->rate < b->rate ? 1 : -1;
	return 2 * (reach(a, direction) + reach(b, -direction));
}

double noise_bound(const struct noise_series *a, const struct noise_series *b, double threshold)
{
	double seen = fmin(bound_by_variance(a, b, threshold), bound_by_reach(a, b));
	double least = fmax(threshold * sqrt(sampling_variance(a) + sampling_variance(b)),
			    DRIFT * MAX(a->rate, b->rate));
	return fmax(seen, least);
}
