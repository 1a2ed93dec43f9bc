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

// Returns whether the entry is new.
static bool add_weight(struct profile *profile, struct profile_key key, struct weight weight)
{
	struct profile_entry *entry = find_entry(profile, &key);
	if (!entry && HASH_COUNT(profile->entries) >= PROFILE_MAX_ENTRIES) {
		key.thread = OTHER_THREADS;
		entry = find_entry(profile, &key);
	}
	bool is_new = !entry;
	if (is_new) {
		entry = XCNEW(struct profile_entry);
		entry->key = key;
		HASH_ADD(hh, profile->entries, key, sizeof(key), entry);
	}
	weight_add(&entry->weight, weight);
	return is_new;
}

static void name_wait(struct namer *namer, const struct wait *wait)
{
	if (namer && wait && wait->variable)
		namer_add(namer, wait->variable);
}

static void name_stack(struct namer *namer, const struct stack *stack)
{
	if (!namer || !stack)
		return;
	name_wait(namer, stack->wait);
	for (uint32_t i = 0; i < stack->depth; i++)
		namer_add(namer, stack->sites[i]);
}

static void update_thread(struct profile *profile, const struct thread_status *status,
			  struct namer *namer)
{
	struct profile_thread *thread = find_thread(profile, status->thread);
	if (!thread) {
		thread = XCNEW(struct profile_thread);
		thread->status.thread = status->thread;
		HASH_ADD(hh, profile->threads, status.thread, sizeof(status->thread), thread);
	}
	if (status->stack != thread->status.stack)
		name_stack(namer, status->stack);
	name_wait(namer, &status->wait);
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

void profile_add(struct profile *profile, struct batch *batch, struct namer *namer)
{
	vec_each(status, batch->threads)
		update_thread(profile, status, namer);
	vec_each(charge, batch->charges) {
		struct profile_thread *thread = find_thread(profile, charge->thread);
		if (thread)
			weight_add(&thread->weight, charge->weight);
		struct profile_key key = { charge->stack, thread ? charge->thread : OTHER_THREADS };
		if (add_weight(profile, key, charge->weight))
			name_stack(namer, charge->stack);
		weight_add(&profile->total, charge->weight);
		weight_add(&profile->by_kind[charge->stack->kind], charge->weight);
	}
	update_loads(profile, MAX(batch->stats.elapsed - profile->stats.elapsed, 1),
		     batch->stats.elapsed);
	if (profile->ended_count > PROFILE_MAX_ENDED)
		forget_oldest_ended(profile);
	profile->stats = batch->stats;
	arrfree(batch->charges);
	arrfree(batch->threads);
}

void profile_release(struct profile *profile)
{
	hash_release(profile->entries, free);
	hash_release(profile->threads, free);
}

int profile_percent_complete(const struct profile *profile, bool cpu_only)
{
	double whole = (double)weight_of(profile->by_kind[STACK_WHOLE], cpu_only);
	double all = whole + (double)weight_of(profile->by_kind[STACK_SHORT], cpu_only);
	return all > 0 ? (int)(100 * (whole / all)) : 100;
}
