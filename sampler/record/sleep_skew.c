#include "sampler/record/sleep_skew.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define TIMER_SLACK (50 * MICROSECOND) // The default. To read a thread's own takes privileges.
#define SHORTEST (20 * MICROSECOND) // Less cannot be measured from what is left of a sleep.
#define LONGEST (10 * MILLISECOND)
#define MIN_LENGTHS 4
#define HALF_LIFE 1024 // In peeks.

static struct skewed_sleep *find_or_replace(struct sleep_skew *skew, uintptr_t stack)
{
	struct skewed_sleep *rarest = skew->sleeps;
	for (size_t i = 0; i < SKEWED_SLEEPS; i++) {
		struct skewed_sleep *sleep = &skew->sleeps[i];
		if (sleep->stack == stack)
			return sleep;
		rarest = sleep->peeks < rarest->peeks ? sleep : rarest;
	}
	*rarest = (struct skewed_sleep){ .stack = stack };
	return rarest;
}

struct skewed_sleep *sleep_skew_peek(struct sleep_skew *skew, const struct stack *stack)
{
	struct skewed_sleep *found = find_or_replace(skew, (uintptr_t)stack);
	found->peeks++;
	if (++skew->peeks % HALF_LIFE)
		return found;
	for (size_t i = 0; i < SKEWED_SLEEPS; i++) {
		struct skewed_sleep *sleep = &skew->sleeps[i];
		sleep->peeks /= 2;
		sleep->lengths /= 2;
		sleep->length_sum /= 2;
	}
	return found;
}

void skewed_sleep_measure(struct skewed_sleep *sleep, int64_t length)
{
	sleep->lengths++;
	sleep->length_sum += (float)MIN(length, LONGEST);
}

bool sleep_skew_is_possible(const struct sleep_skew *skew)
{
	return skew->sleeps[1].peeks > 0;
}

static double peeks_of(const struct skewed_sleep *sleep)
{
	return sleep->lengths < MIN_LENGTHS ? 0 : sleep->peeks;
}

// As many as there would be if our timer ended no sleep.
static double fair_peeks_of(const struct skewed_sleep *sleep, double shared)
{
	double length = MAX(sleep->length_sum / MAX(sleep->lengths, 1), (float)SHORTEST);
	return peeks_of(sleep) * (1 + shared * TIMER_SLACK / length);
}

double sleep_skew_share(const struct sleep_skew *skew, double shared)
{
	double peeks = 0;
	double fair_peeks = 0;
	for (size_t i = 0; i < SKEWED_SLEEPS; i++) {
		const struct skewed_sleep *sleep = &skew->sleeps[i];
		peeks += peeks_of(sleep);
		fair_peeks += fair_peeks_of(sleep, shared);
	}
	double most = 0;
	for (size_t i = 0; i < SKEWED_SLEEPS; i++) {
		const struct skewed_sleep *sleep = &skew->sleeps[i];
		if (peeks > 0)
			most = MAX(most, fair_peeks_of(sleep, shared) / fair_peeks -
						 peeks_of(sleep) / peeks);
	}
	return most;
}
