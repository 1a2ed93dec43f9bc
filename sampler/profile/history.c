#include "sampler/profile/history.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

static void drop_before(struct past_batch *history, int64_t time)
{
	while (arrlen(history) && history[0].start < time) {
		arrfree(history[0].charges);
		arrdel(history, 0);
	}
}

void history_add(struct past_batch **history, int64_t start, const struct recording_stats *stats,
		 struct charge *charges)
{
	drop_before(*history, stats->elapsed - RECENT_SECONDS * SECOND);
	struct past_batch past = { .start = start, .samples = stats->samples, .charges = charges };
	vec_each(charge, charges)
		past.thread_time += charge->weight.wall;
	arrput(*history, past);
}

double history_rate(const struct past_batch *history, int64_t elapsed)
{
	int64_t thread_time = 0;
	for (size_t i = 1; i < arrlenu(history); i++)
		thread_time += history[i].thread_time;
	if (!thread_time || elapsed < SECOND)
		return 0;
	uint64_t samples = arrlast(history).samples - history[0].samples;
	return (double)samples * (double)SECOND / (double)thread_time;
}

void history_release(struct past_batch **history)
{
	drop_before(*history, NEVER);
	arrfree(*history);
}
