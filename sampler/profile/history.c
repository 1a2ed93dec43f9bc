#include "sampler/profile/history.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

static void drop_before(struct past_batch *history, int64_t time)
{
	while (arrlen(history) && history[0].start < time) {
		arrfree(history[0].charges);
		arrfree(history[0].by_thread);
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

void history_find(struct past_batch *batch, uint32_t thread, const struct charge ***ret)
{
	size_t count = arrlenu(batch->charges);
	if (!batch->by_thread) {
		for (size_t i = 0; i < count; i++)
			arrput(batch->by_thread, (uint64_t)batch->charges[i].thread << 32 | i);
		vec_sort(batch->by_thread, compare_leading_key);
	}
	for (size_t i = vec_bisect(key, batch->by_thread, *key >> 32 < thread);
	     i < count && batch->by_thread[i] >> 32 == thread; i++)
		arrput(*ret, &batch->charges[(uint32_t)batch->by_thread[i]]);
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
