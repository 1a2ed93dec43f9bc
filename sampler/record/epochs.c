#include "sampler/record/epochs.h"

#include "sampler/record/periods.h"

#define EPOCH_STACK_BYTES ((size_t)16 << 20) // Beyond those that were carried over.

static void carry_over_watch(struct stacks *stacks, struct stall_watch *watch)
{
	stacks_carry_over(stacks, &watch->idle_stack);
	stacks_carry_over(stacks, &watch->running_stack);
	if (watch->is_exact) {
		stacks_carry_over(stacks, &watch->exact.left_stack);
		stacks_carry_over(stacks, &watch->exact.delays.wait_stack);
	}
	struct wait_sighting *sightings[] = { &watch->sighting, &watch->wait.last };
	for (size_t i = 0; i < ARRAY_SIZE(sightings); i++) {
		stacks_carry_over(stacks, &sightings[i]->stack);
		if (sightings[i]->stack)
			stacks_carry_over_wait(stacks, &sightings[i]->wait);
	}
}

// Every pointer to a stack, a site or a wait's text that outlasts a batch must be listed here.
static void carry_over_thread(struct stacks *stacks, struct recorded_thread *thread)
{
	struct ledger *ledger = &thread->ledger;
	stacks_carry_over(stacks, &ledger->account.running_stack);
	stacks_carry_over(stacks, &ledger->account.wait_stack);
	if (!ledger->is_polled) {
		stacks_carry_over(stacks, &ledger->switched.peeked_stack);
		stacks_carry_over(stacks, &ledger->switched.left_stack);
		for (size_t i = 0; i < MIXED_WAITS; i++)
			stacks_carry_over(stacks, &ledger->switched.mixed_waits.kinds[i].stack);
		for (size_t i = 0; i < LENGTH_CLASSES; i++) {
			stacks_carry_over(stacks, &ledger->switched.waits[i].stack);
			stacks_carry_over(stacks, &ledger->switched.preemptions[i].stack);
		}
	}
	stacks_carry_over(stacks, &thread->status.stack);
	stacks_carry_over(stacks, &thread->stops.wait.stack);
	stacks_carry_over(stacks, &thread->wait.top);
	stacks_carry_over_wait(stacks, &thread->status.wait);
	stacks_carry_over_wait(stacks, &thread->wait.latest);
	carry_over_watch(stacks, &thread->stalls.watch);
}

static void begin_epoch(struct recording *recording, int64_t now)
{
	struct stacks *stacks = &recording->stacks;
	struct stacks old_stacks = *stacks;
	*stacks = (struct stacks){ .catalog = old_stacks.catalog };
	struct epoch *old_sites = catalog_begin_epoch(stacks->catalog, now);

	struct accounting *accounting = &recording->accounting;
	const struct stack **labels[] = { &accounting->kernel, &accounting->ready,
					  &accounting->lost, &accounting->cpu_unsampled,
					  &accounting->wait_unsampled };
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		stacks_carry_over(stacks, labels[i]);
	accounting->shared_waits = (struct shared_waits){ 0 };
	hash_each(thread, recording->table.threads)
		carry_over_thread(stacks, thread);
	vec_each(summary, recording->runtimes.counted)
		stacks_carry_over(stacks, &summary->stack);
	stacks->carried_bytes = stacks->bytes;

	hash_each(process, recording->processes.all)
		space_forget_locations(process->target->space);
	if (recording->waits.reader) {
		wait_reader_destroy(recording->waits.reader);
		recording->waits.reader = wait_reader_create(stacks->catalog);
	}
	vec_clear(recording->trace.frames);
	vec_clear(recording->kernel_frames);
	encoder_reset(&recording->encoder);
	unwinder_forget_rules(recording->processes.unwinder);
	stacks_release(&old_stacks);
	epoch_drop(old_sites);
	image_cache_forget(catalog_images(stacks->catalog));
}

static bool is_full(const struct stacks *stacks)
{
	return stacks->bytes - stacks->carried_bytes > EPOCH_STACK_BYTES;
}

bool epochs_need_batch(const struct recording *recording)
{
	return is_full(&recording->stacks) ||
	       image_cache_is_crowded(catalog_images(recording->stacks.catalog));
}

void epochs_advance(struct recording *recording, int64_t now)
{
	const struct stacks *stacks = &recording->stacks;
	hash_each(process, recording->processes.all)
		space_sweep(process->target->space);
	image_cache_sweep(catalog_images(stacks->catalog), now);
	if (is_full(stacks) || periods_want_epoch(&recording->periods) ||
	    catalog_epoch_is_over(stacks->catalog, now))
		begin_epoch(recording, now);
}
