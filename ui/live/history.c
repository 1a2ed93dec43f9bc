#include "ui/live/history.h"

#include "resolve/base/scoped.h"

struct past_batch {
	int64_t start;
	uint64_t samples; // Since the start of the recording.
	int64_t thread_time;
	struct charge *charges; // A vector.
};

struct past_load {
	uint32_t thread;
	int64_t first_second;
	int64_t cpu[STRIP_SECONDS]; // By second, as a ring.
	UT_hash_handle hh;
};

static struct past_load *find_load(const struct history *history, uint32_t thread)
{
	struct past_load *load;
	HASH_FIND(hh, history->loads, &thread, sizeof(thread), load);
	return load;
}

static void turn_ring(struct history *history, int64_t to)
{
	for (int64_t second = MAX(history->elapsed / SECOND, to - STRIP_SECONDS); second++ < to;) {
		history->covered[second % STRIP_SECONDS] = 0;
		hash_each(load, history->loads)
			load->cpu[second % STRIP_SECONDS] = 0;
	}
}

static void add_loads(struct history *history, const struct profile *profile)
{
	int64_t second = profile->stats.elapsed / SECOND;
	turn_ring(history, second);
	history->covered[second % STRIP_SECONDS] += profile->stats.elapsed - history->elapsed;
	vec_each(status, profile->latest_threads) {
		struct past_load *load = find_load(history, status->thread);
		bool gone = status->state == 'X' && !profile->stats.finished;
		if (load && gone) {
			HASH_DEL(history->loads, load);
			free(load);
		} else if (!load && !gone) {
			load = XCNEW(struct past_load);
			load->thread = status->thread;
			load->first_second = second;
			HASH_ADD(hh, history->loads, thread, sizeof(load->thread), load);
		}
	}
	vec_each(charge, profile->latest_charges) {
		struct past_load *load =
			charge->weight.cpu ? find_load(history, charge->thread) : NULL;
		if (load)
			load->cpu[second % STRIP_SECONDS] += charge->weight.cpu;
	}
}

static void drop_before(struct history *history, int64_t time)
{
	while (arrlen(history->batches) && history->batches[0].start < time) {
		arrfree(history->batches[0].charges);
		arrdel(history->batches, 0);
	}
}

void history_add(void *context, const struct profile *profile)
{
	struct history *history = context;
	add_loads(history, profile);
	drop_before(history, profile->stats.elapsed - RECENT_SECONDS * SECOND);
	struct past_batch past = { .start = history->elapsed, .samples = profile->stats.samples };
	vec_each(charge, profile->latest_charges) {
		arrput(past.charges, *charge);
		past.thread_time += charge->weight.wall;
	}
	arrput(history->batches, past);
	history->elapsed = profile->stats.elapsed;
}

void history_reset(struct history *history, struct profile *profile)
{
	vec_each(past, history->batches)
		arrfree(past->charges);
	history->reset_at = history->elapsed;
	hash_release(profile->entries, free);
}

int64_t history_list_recent(const struct history *history, struct charge **charges)
{
	vec_each(past, history->batches) {
		vec_each(charge, past->charges)
			arrput(*charges, *charge);
	}
	int64_t start = arrlen(history->batches) ? history->batches[0].start : 0;
	return history->elapsed - MAX(start, history->reset_at);
}

double history_rate(const struct history *history)
{
	int64_t thread_time = 0;
	for (size_t i = 1; i < arrlenu(history->batches); i++)
		thread_time += history->batches[i].thread_time;
	if (!thread_time || history->elapsed < SECOND)
		return 0;
	uint64_t samples = arrlast(history->batches).samples - history->batches[0].samples;
	return (double)samples * (double)SECOND / (double)thread_time;
}

struct strip history_strip(const struct history *history, uint32_t thread)
{
	struct strip strip;
	memset(&strip, STRIP_UNBORN, sizeof(strip));
	const struct past_load *load = find_load(history, thread);
	int64_t second = history->elapsed / SECOND;
	for (int i = 0; load && i < STRIP_SECONDS && second >= load->first_second; i++, second--) {
		int64_t covered = MAX(history->covered[second % STRIP_SECONDS], 1);
		int64_t cpu = load->cpu[second % STRIP_SECONDS];
		strip.percent[i] = (int8_t)MIN(100 * cpu / covered, 100);
	}
	return strip;
}

void history_release(struct history *history)
{
	drop_before(history, NEVER);
	arrfree(history->batches);
	hash_release(history->loads, free);
}
