#include "sampler/record/wait_stall.h"

#define MAX_GIL_TENURE 10 // In switch intervals, of a thread that takes turns with others.

void wait_stall_begin(struct wait_stall *stall, int64_t start, const struct wait_sighting *first)
{
	*stall = (struct wait_stall){ .last = *first, .span = { start, start } };
	wait_stall_see(stall, first);
}

bool wait_stall_matches(const struct wait_stall *stall, const struct wait_sighting *sighting)
{
	const struct wait_sighting *last = &stall->last;
	return last->stack && last->wait.kind == sighting->wait.kind &&
	       last->wait.address == sighting->wait.address && last->wait.fd == sighting->wait.fd &&
	       stacks_have_same_sites(last->stack, sighting->stack);
}

// If the GIL has changed hands and the same thread has it again, the waiter may be the other party.
bool wait_stall_may_have_had_gil(const struct wait_stall *stall,
				 const struct wait_sighting *sighting, int64_t gil_interval)
{
	bool others_take_turns = stall->longest.state &&
				 span_length(stall->holder.span) < MAX_GIL_TENURE * gil_interval;
	return sighting->progress.count != stall->last.progress.count &&
	       sighting->wait.owner == stall->holder.owner && !others_take_turns;
}

static void note_holder(struct wait_stall *stall, const struct wait_sighting *sighting)
{
	struct tenure *holder = &stall->holder;
	const struct wait *wait = &sighting->wait;
	if (!holder->state || holder->owner != wait->owner) {
		int64_t start = stall->span.start;
		if (holder->state)
			start = holder->span.end += (sighting->time - holder->span.end) / 2;
		if (span_length(holder->span) > span_length(stall->longest.span))
			stall->longest = *holder;
		*holder = (struct tenure){ .owner = wait->owner, .span.start = start };
	}
	holder->state = wait->owner_state;
	holder->thread = sighting->holder ? sighting->holder : holder->thread;
	holder->span.end = sighting->time;
}

void wait_stall_see(struct wait_stall *stall, const struct wait_sighting *sighting)
{
	struct wait_progress progress = stall->last.progress;
	stall->last = *sighting;
	stall->span.end = MAX(stall->span.end, sighting->time);
	if (sighting->wait.owner_state && stall->holder.state)
		stall->only_sleep = (struct span){ 0 };
	if (sighting->wait.owner_state)
		note_holder(stall, sighting);
	else if (sighting->wait.kind == WAIT_GIL && stall->holder.state)
		stall->last.progress = progress; // It is changing hands; the next holder will tell.
}

void wait_stall_report(const struct wait_stall *stall, uint32_t thread, bool is_open,
		       struct stall_log *log)
{
	if (!stall->last.stack || stall->last.holder_awaits_work)
		return;
	struct tenure holder = stall->holder;
	if (holder.state)
		holder.span.end = stall->span.end;
	if (span_length(stall->longest.span) > span_length(holder.span))
		holder = stall->longest;
	struct recorded_stall found = { .thread = thread,
					.kind = wait_activity(&stall->last.wait),
					.is_open = is_open,
					.span = stall->span,
					.stack = stall->last.stack,
					.wait = stall->last.wait,
					.holder = holder.thread,
					.held = holder.span };
	if (stall->only_sleep.end) {
		found.span = span_overlap(found.span, stall->only_sleep);
		found.held = span_overlap(found.held, stall->only_sleep);
	}
	found.wait.owner = holder.owner;
	found.wait.owner_state = holder.state;
	stall_log_add(log, &found);
}
