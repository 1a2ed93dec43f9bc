#include "sampler/profile/profile.h"

#include "resolve/base/clock.h"

#define LOAD_HORIZON SECOND

static void weight_add(struct weight *sum, struct weight weight)
{
	sum->cpu += weight.cpu;
	sum->wall += weight.wall;
}

static struct profile_thread *find_thread(const struct profile *profile, uint32_t number)
{
	struct profile_thread *thread;
	HASH_FIND(hh, profile->threads, &number, sizeof(number), thread);
	return thread;
}

static struct profile_entry *find_entry(const struct profile *profile,
					const struct profile_key *key)
{
	struct profile_entry *entry;
	HASH_FIND(hh, profile->entries, key, sizeof(*key), entry);
	return entry;
}

static void add_weight(struct profile *profile, struct profile_key key, struct weight weight)
{
	struct profile_entry *entry = find_entry(profile, &key);
	if (!entry && HASH_COUNT(profile->entries) >= PROFILE_MAX_ENTRIES) {
		key.thread = OTHER_THREADS;
		entry = find_entry(profile, &key);
	}
	if (!entry) {
		entry = XCNEW(struct profile_entry);
		entry->key = key;
		HASH_ADD(hh, profile->entries, key, sizeof(key), entry);
	}
	weight_add(&entry->weight, weight);
}

static void update_thread(struct profile *profile, const struct thread_status *status)
{
	struct profile_thread *thread = find_thread(profile, status->thread);
	if (!thread) {
		thread = XCNEW(struct profile_thread);
		thread->status.thread = status->thread;
		HASH_ADD(hh, profile->threads, status.thread, sizeof(status->thread), thread);
	}
	profile->ended_count += status->state == 'X' && thread->status.state != 'X';
	thread->status = *status;
}

static void forget_oldest_ended(struct profile *profile)
{
	hash_each(thread, profile->threads) {
		if (thread->status.state == 'X' && profile->ended_count > PROFILE_MAX_ENDED / 2) {
			HASH_DEL(profile->threads, thread);
			free(thread);
			profile->ended_count--;
		}
	}
	hash_each(entry, profile->entries) {
		if (entry->key.thread == OTHER_THREADS ||
		    find_thread(profile, (uint32_t)entry->key.thread))
			continue;
		add_weight(profile, (struct profile_key){ entry->key.stack, OTHER_THREADS },
			   entry->weight);
		HASH_DEL(profile->entries, entry);
		free(entry);
	}
}

static void update_loads(struct profile *profile, int64_t interval, int64_t elapsed)
{
	double horizon = (double)MAX(MIN(elapsed, LOAD_HORIZON), interval);
	hash_each(thread, profile->threads) {
		double added = (double)(thread->weight.cpu - thread->cpu_before);
		thread->cpu_load = MIN(
			thread->cpu_load * (1 - (double)interval / horizon) + added / horizon, 1);
		thread->cpu_before = thread->weight.cpu;
	}
}

void profile_sum(struct profile *profile, const struct thread_status *threads,
		 const struct charge *charges, const struct recording_stats *stats)
{
	vec_each(status, threads)
		update_thread(profile, status);
	vec_each(charge, charges) {
		struct profile_thread *thread = find_thread(profile, charge->thread);
		if (thread)
			weight_add(&thread->weight, charge->weight);
		struct profile_key key = { charge->stack, thread ? charge->thread : OTHER_THREADS };
		add_weight(profile, key, charge->weight);
		weight_add(&profile->total, charge->weight);
		weight_add(&profile->by_kind[charge->stack->kind], charge->weight);
	}
	update_loads(profile, MAX(stats->elapsed - profile->stats.elapsed, 1), stats->elapsed);
	if (profile->ended_count > PROFILE_MAX_ENDED)
		forget_oldest_ended(profile);
	profile->stats = *stats;
}

static struct wait read_wait(struct profile *profile, const struct batch *batch, uint32_t number)
{
	if (!number)
		return (struct wait){ 0 };
	const struct batch_wait *defined = &batch->waits[number - 1];
	struct wait wait = defined->wait;
	wait.variable = defined->variable ? profile->epoch_sites[defined->variable - 1] : NULL;
	wait_copy_strings(&wait, &profile->sites.strings);
	return wait;
}

static void read_stacks(struct profile *profile, const struct batch *batch)
{
	const uint32_t *frame = batch->frames;
	struct site **sites = NULL;
	vec_each(defined, batch->stacks) {
		vec_clear(sites);
		while (arrlenu(sites) < defined->depth)
			arrput(sites, profile->epoch_sites[*frame++ - 1]);
		struct wait wait = read_wait(profile, batch, defined->wait);
		struct stack model = { .wait = defined->wait ? &wait : NULL,
				       .kind = defined->kind,
				       .state = defined->state,
				       .depth = defined->depth };
		arrput(profile->epoch_stacks, stack_table_add(&profile->stacks, &model, sites));
	}
	arrfree(sites);
}

void profile_add(struct profile *profile, struct batch *batch, struct namer *namer)
{
	if (batch->new_epoch) {
		vec_clear(profile->epoch_sites);
		vec_clear(profile->epoch_stacks);
	}
	vec_each(site, batch->sites)
		arrput(profile->epoch_sites,
		       site_table_add(&profile->sites, site, &batch->modules[site->module - 1],
				      namer));
	read_stacks(profile, batch);
	vec_clear(profile->latest_threads);
	vec_each(thread, batch->threads) {
		struct thread_status status = thread->status;
		status.wait = read_wait(profile, batch, thread->wait);
		status.stack = thread->stack ? profile->epoch_stacks[thread->stack - 1] : NULL;
		arrput(profile->latest_threads, status);
	}
	vec_clear(profile->latest_charges);
	vec_each(charge, batch->charges)
		arrput(profile->latest_charges,
		       ((struct charge){ charge->thread, profile->epoch_stacks[charge->stack - 1],
					 charge->weight }));
	stats_copy_strings(&batch->stats, &profile->sites.strings);
	profile_sum(profile, profile->latest_threads, profile->latest_charges, &batch->stats);
	batch_release(batch);
}

void profile_release(struct profile *profile)
{
	site_table_release(&profile->sites);
	stack_table_release(&profile->stacks);
	arrfree(profile->epoch_sites);
	arrfree(profile->epoch_stacks);
	arrfree(profile->latest_threads);
	arrfree(profile->latest_charges);
	hash_release(profile->entries, free);
	hash_release(profile->threads, free);
}

int profile_percent_complete(const struct profile *profile, bool cpu_only)
{
	double whole = (double)weight_of(profile->by_kind[STACK_WHOLE], cpu_only);
	double all = whole + (double)weight_of(profile->by_kind[STACK_SHORT], cpu_only);
	return all > 0 ? (int)(100 * (whole / all)) : 100;
}
