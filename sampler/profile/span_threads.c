#include "sampler/profile/span_threads.h"

// A stack's own wait has no owner, but that of a stall has.
static struct wait find_wait(const struct profile_snapshot *snapshot, const struct charge *charge,
			     struct span span)
{
	vec_each(stall, snapshot->stalls) {
		if (stall->thread.number == charge->thread && stall->stack == charge->stack &&
		    stall->kind == ACTIVITY_LOCK && span_length(span_overlap(stall->span, span)))
			return stall->wait;
	}
	return charge->stack->wait ? *charge->stack->wait : (struct wait){ 0 };
}

static bool says_more(const struct charge *a, const struct charge *b)
{
	if ((a->stack->kind == STACK_LABEL) != (b->stack->kind == STACK_LABEL))
		return b->stack->kind == STACK_LABEL;
	return a->weight.wall > b->weight.wall;
}

static struct profile_thread describe(const struct profile_snapshot *snapshot,
				      const struct track *track, const struct charge *charges,
				      struct span span)
{
	const struct charge *heaviest = charges;
	struct time_sums sums = { 0 };
	vec_each(charge, charges) {
		heaviest = says_more(charge, heaviest) ? charge : heaviest;
		time_sums_add(&sums, charge);
	}
	double length = (double)span_length(span);
	struct profile_thread thread = { .status = track->status,
					 .cpu_load = MIN((double)sums.total.cpu / length, 1),
					 .queued_load = MIN((double)sums.queued / length, 1) };
	const struct profile_thread *now = threads_find(snapshot->threads, track->status.thread);
	thread.status.command = now ? now->status.command : NULL;
	thread.status.stack = heaviest->stack;
	thread.status.state = heaviest->stack->state == STACK_BLOCKED ? 'S' : 'R';
	thread.status.wait = find_wait(snapshot, heaviest, span);
	thread.status.deadlocked = false;
	memset(thread.cpu_history, BEFORE_THREAD, CPU_HISTORY_SECONDS);
	thread.cpu_history[0] = (int8_t)(100 * thread.cpu_load);
	return thread;
}

struct profile_thread *span_threads_list(const struct profile_snapshot *snapshot, struct span span)
{
	struct profile_thread *threads = NULL;
	struct charge *charges = NULL;
	vec_each(track, snapshot->timeline.tracks) {
		vec_clear(charges);
		track_sum(track, span, &charges);
		if (arrlen(charges))
			arrput(threads, describe(snapshot, track, charges, span));
	}
	arrfree(charges);
	return threads;
}
