#include "sampler/profile/profile.h"

#define QUIET_LISTINGS 30 // After so many, a group of tasks no longer counts as growing.

void profile_open(struct profile *profile, struct namer *namer)
{
	*profile = (struct profile){ .namer = namer, .stacks.sites = &profile->sites };
}

static bool is_full(const struct profile *profile)
{
	return arrlen(profile->times.entries) >= PROFILE_MAX_ENTRIES;
}

static void add_weight(struct profile *profile, const struct stack *stack, uint32_t thread,
		       struct weight weight)
{
	if (is_full(profile) && !time_table_has(&profile->times, stack, thread))
		thread = OTHER_THREADS;
	time_table_add(&profile->times, stack, thread, weight);
}

static uint32_t merged_into(const struct thread_merge *merges, uint32_t thread)
{
	const struct thread_merge *merge = vec_floor(merges, thread);
	return merge && merge->from == thread ? merge->into : thread;
}

// Pass on the time of stacks that have been folded, and of threads that have been dropped.
static void merge_entries(struct profile *profile, const struct thread_merge *merges)
{
	struct time_table before = profile->times;
	profile->times = (struct time_table){ 0 };
	vec_each(entry, before.entries) {
		uint32_t thread = merged_into(merges, entry->thread);
		if (!threads_find(profile->threads, thread))
			thread = OTHER_THREADS;
		time_table_add(&profile->times, stack_successor(entry->stack), thread,
			       entry->weight);
	}
	time_table_release(&before);
}

static void fold_stacks(struct profile *profile, size_t bytes)
{
	uint32_t pin = stack_table_pin(&profile->stacks);
	stack_table_fold(&profile->stacks, bytes);
	merge_entries(profile, NULL);
	vec_each(past, profile->history) {
		vec_each(charge, past->charges)
			charge->stack = stack_successor(charge->stack);
	}
	vec_each(thread, profile->threads)
		thread->status.stack = stack_successor(thread->status.stack);
	vec_each(summary, profile->tasks)
		summary->stack = stack_successor(summary->stack);
	stall_list_follow_stacks(&profile->stalls);
	timeline_replace_folded(&profile->timeline);
	stack_table_unpin(&profile->stacks, pin);
}

// Only now can stacks be folded: no batch will refer to them again.
static void begin_epoch(struct profile *profile)
{
	vec_clear(profile->epoch_sites);
	vec_clear(profile->epoch_stacks);
	profile->has_folded = is_full(profile) || profile->stacks.bytes > PROFILE_KEPT_BYTES;
	if (profile->has_folded)
		fold_stacks(profile,
			    is_full(profile) ? profile->stacks.bytes / 2 : PROFILE_KEPT_BYTES);
	struct strings used = { 0 };
	threads_copy_strings(profile->threads, &used);
	strings_release(&profile->thread_strings);
	profile->thread_strings = used;
}

struct wait profile_wait_of(const struct profile *profile, const struct batch *batch,
			    uint32_t number)
{
	if (!number)
		return (struct wait){ 0 };
	const struct batch_wait *defined = &batch->waits[number - 1];
	struct wait wait = defined->wait;
	wait.variable = defined->variable ? profile->epoch_sites[defined->variable - 1] : NULL;
	return wait;
}

static struct wait read_wait(const struct profile *profile, const struct batch *batch,
			     uint32_t number, struct strings *pool)
{
	struct wait wait = profile_wait_of(profile, batch, number);
	wait_copy_strings(&wait, pool);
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
		struct wait wait =
			read_wait(profile, batch, defined->wait, &profile->sites.strings);
		struct stack model = { .wait = defined->wait ? &wait : NULL,
				       .kind = defined->kind,
				       .state = defined->state,
				       .depth = defined->depth };
		arrput(profile->epoch_stacks, stack_table_add(&profile->stacks, &model, sites));
	}
	arrfree(sites);
}

static void read_threads(struct profile *profile, const struct batch *batch)
{
	struct command_copier commands = { .pool = &profile->thread_strings };
	vec_each(thread, batch->threads) {
		struct thread_status status = thread->status;
		status.command = command_copy(&commands, status.command);
		status.wait = read_wait(profile, batch, thread->wait, &profile->thread_strings);
		status.stack = profile_stack_of(profile, thread->stack);
		threads_set_status(&profile->threads, &status);
	}
}

// A slow leak adds nothing between most two listings, and is to be seen all the same.
static void follow_growth(struct task_summary *now, const struct task_summary *before)
{
	int64_t change = (int64_t)now->count - before->count;
	now->quiet = change ? 0 : before->quiet + 1;
	now->growth = change < 0 || now->quiet >= QUIET_LISTINGS ? 0 : before->growth + change;
}

static void read_tasks(struct profile *profile, const struct batch *batch)
{
	struct task_summary *tasks = NULL;
	vec_each(defined, batch->tasks) {
		struct task_summary summary = defined->summary;
		summary.stack = profile_stack_of(profile, defined->stack);
		vec_each(before, profile->tasks) {
			if (before->process == summary.process && before->stack == summary.stack &&
			    strcmp(before->state.text, summary.state.text) == 0)
				follow_growth(&summary, before);
		}
		arrput(tasks, summary);
	}
	arrfree(profile->tasks);
	profile->tasks = tasks;
}

static void read_charges(struct profile *profile, const struct batch *batch)
{
	struct charge *charges = NULL;
	arrsetcap(charges, arrlenu(batch->charges));
	// A large profile is not in the caches, so all that the batch needs is fetched at once.
	vec_each(defined, batch->charges) {
		const struct stack *stack = profile->epoch_stacks[defined->stack - 1];
		stack_table_prefetch(stack);
		time_table_prefetch(&profile->times, stack, defined->thread);
		arrput(charges,
		       ((struct charge){ defined->thread, stack, defined->weight, defined->span }));
	}
	struct profile_thread *thread = NULL;
	vec_each(charge, charges) {
		if (!thread || thread->status.thread != charge->thread)
			thread = threads_find(profile->threads, charge->thread);
		if (thread)
			time_sums_add(&thread->in_batch, charge);
		else
			charge->thread = OTHER_THREADS;
		time_sums_add(&profile->sums, charge);
		add_weight(profile, charge->stack, charge->thread, charge->weight);
		stack_table_charge(&profile->stacks, charge->stack, charge->weight.wall);
		timeline_add(&profile->timeline, thread ? &thread->status : NULL, charge);
	}
	vec_each(listed, batch->threads)
		timeline_set_thread(&profile->timeline, &listed->status);
	timeline_advance(&profile->timeline, batch->stats.elapsed);
	history_add(&profile->history, profile->stats.elapsed, &batch->stats, charges);
	threads_update_loads(profile->threads, profile->stats.elapsed, batch->stats.elapsed);
}

static void read_stalls(struct profile *profile, const struct batch *batch)
{
	struct stall *stalls = NULL;
	vec_each(defined, batch->stalls) {
		struct wait wait =
			read_wait(profile, batch, defined->wait, &profile->stalls.strings);
		struct stall stall = {
			.kind = defined->kind,
			.is_open = defined->is_open || defined->is_cut,
			.is_cut = defined->is_cut,
			.span = defined->span,
			.thread = stalled_thread_of(profile->threads, defined->thread, 0),
			.stack = profile->epoch_stacks[defined->stack - 1],
			.wait = wait,
			.holder = stalled_thread_of(profile->threads, defined->holder, wait.owner),
			.held = defined->held,
			.earlier = defined->earlier
		};
		arrput(stalls, stall);
	}
	stall_list_add(&profile->stalls, stalls, profile->history, &batch->stats);
}

// On a whole machine, short processes may have most of the time, so it must keep its program.
static void drop_ended_threads(struct profile *profile)
{
	struct thread_merge *merges = NULL;
	if (!threads_drop_ended(profile->threads, PROFILE_MAX_ENDED,
				stats_are_of_scope(&profile->stats) ? &merges : NULL))
		return;
	merge_entries(profile, merges);
	for (size_t i = 0; merges && i < arrlenu(profile->history); i++) {
		arrfree(profile->history[i].by_thread);
		vec_each(charge, profile->history[i].charges)
			charge->thread = merged_into(merges, charge->thread);
	}
	arrfree(merges);
}

void profile_add(struct profile *profile, struct batch *batch)
{
	if (batch->new_epoch)
		begin_epoch(profile);
	vec_each(site, batch->sites)
		arrput(profile->epoch_sites,
		       site_table_add(&profile->sites, site, &batch->modules[site->module - 1],
				      profile->namer));
	read_stacks(profile, batch);
	read_threads(profile, batch);
	if (batch->lists_tasks)
		read_tasks(profile, batch);
	read_charges(profile, batch);
	profile->stats = batch->stats;
	stats_copy_strings(&profile->stats, &profile->sites.strings);
	read_stalls(profile, batch);
	drop_ended_threads(profile);
	if (profile->observer.notify)
		profile->observer.notify(profile->observer.context, batch);
	batch_release(batch);
}

bool profile_collect(struct profile *profile, const struct batch_source *source)
{
	bool any = false;
	for (struct batch batch; source->take(source->context, &batch); any = true)
		profile_add(profile, &batch);
	return any;
}

void profile_reset(struct profile *profile)
{
	vec_each(past, profile->history)
		arrfree(past->charges);
	time_table_release(&profile->times);
	stall_list_reset(&profile->stalls);
	timeline_reset(&profile->timeline);
	profile->reset_at = profile->stats.elapsed;
}

void profile_release(struct profile *profile)
{
	site_table_release(&profile->sites);
	stack_table_release(&profile->stacks);
	arrfree(profile->epoch_sites);
	arrfree(profile->epoch_stacks);
	arrfree(profile->threads);
	arrfree(profile->tasks);
	strings_release(&profile->thread_strings);
	time_table_release(&profile->times);
	stall_list_release(&profile->stalls);
	timeline_release(&profile->timeline);
	history_release(&profile->history);
}
