#include "sampler/saved/interval.h"

struct interval interval_of_batch(const struct profile *profile, const struct batch *batch)
{
	struct interval interval = { .new_epoch = batch->new_epoch,
				     .stacks_are_gone = batch->new_epoch && profile->has_folded,
				     .lists_tasks = batch->lists_tasks,
				     .stats = batch->stats };
	vec_each(thread, batch->threads) {
		struct thread_status status = thread->status;
		status.wait = profile_wait_of(profile, batch, thread->wait);
		status.stack = profile_stack_of(profile, thread->stack);
		arrput(interval.threads, status);
	}
	vec_each(defined, batch->charges) {
		struct charge charge = { defined->thread, profile_stack_of(profile, defined->stack),
					 defined->weight, defined->span };
		arrput(interval.charges, charge);
	}
	vec_each(defined, batch->stalls) {
		struct recorded_stall stall = { .thread = defined->thread,
						.kind = defined->kind,
						.is_open = defined->is_open,
						.is_cut = defined->is_cut,
						.span = defined->span,
						.stack = profile_stack_of(profile, defined->stack),
						.wait = profile_wait_of(profile, batch,
									defined->wait),
						.holder = defined->holder,
						.held = defined->held,
						.earlier = defined->earlier,
						.held_earlier = defined->held_earlier };
		arrput(interval.stalls, stall);
	}
	vec_each(defined, batch->tasks) {
		struct task_summary summary = defined->summary;
		summary.stack = profile_stack_of(profile, defined->stack);
		arrput(interval.tasks, summary);
	}
	return interval;
}

void interval_clear(struct interval *interval)
{
	interval->new_epoch = interval->lists_tasks = false;
	vec_clear(interval->threads);
	vec_clear(interval->charges);
	vec_clear(interval->stalls);
	vec_clear(interval->tasks);
}

void interval_release(struct interval *interval)
{
	arrfree(interval->threads);
	arrfree(interval->charges);
	arrfree(interval->stalls);
	arrfree(interval->tasks);
}
