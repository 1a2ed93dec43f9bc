#include "sampler/profile/stalls.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/profile/stack_table.h"

#define NOTABLE_SHARE 10
#define PRUNE_AT (4 * (size_t)STALLS_KEPT)

struct stalled_thread stalled_thread_of(struct profile_thread *threads, uint32_t number, pid_t id)
{
	const struct profile_thread *thread = threads_find(threads, number);
	if (!thread)
		return (struct stalled_thread){ .tid = id };
	const struct thread_status *status = &thread->status;
	return (struct stalled_thread){ number, status->pid, status->tid, status->name };
}

int64_t stall_explained_time(const struct stall *stall)
{
	int64_t time = 0;
	vec_each(share, stall->meanwhile)
		time += share->time;
	return time;
}

// The order does not depend on addresses, so that a file gives what its recording gave.
static int compare_shares(const void *left, const void *right)
{
	const struct stall_share *a = left;
	const struct stall_share *b = right;
	return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->first_at, b->first_at);
}

// Keep the stacks at evenly spaced points of the time. Keeping the heaviest would favour some.
static void thin_shares(struct stall_share **shares)
{
	int64_t total = 0;
	vec_each(share, *shares)
		total += share->time;
	int64_t step = total / (STALL_MAX_SHARES / 2) + 1;
	int64_t carried = 0;
	size_t kept = 0;
	vec_each(share, *shares) {
		carried += share->time;
		share->time = (carried + step / 2) / step * step;
		carried -= share->time;
		if (share->time)
			(*shares)[kept++] = *share;
	}
	arrsetlen(*shares, kept);
}

static void add_share(struct stall_share **shares, struct stall_share added)
{
	vec_each(share, *shares) {
		if (share->stack == added.stack && share->activity == added.activity) {
			share->time += added.time;
			return;
		}
	}
	if (arrlen(*shares) == STALL_MAX_SHARES)
		thin_shares(shares);
	arrput(*shares, added);
}

// The thread whose time explains @stall, or 0.
static uint32_t culprit_of(const struct stall *stall)
{
	return stall->kind == ACTIVITY_RUNNING ? stall->thread.number : stall->holder.number;
}

static struct span range_of(const struct stall *stall)
{
	return stall->kind == ACTIVITY_RUNNING ? stall->span : stall->held;
}

static void add_charges(struct stall *stall, struct past_batch *batch)
{
	bool busy = stall->kind == ACTIVITY_RUNNING;
	struct span range = range_of(stall);
	const struct charge **charges = NULL;
	history_find(batch, culprit_of(stall), &charges);
	vec_each(entry, charges) {
		const struct charge *charge = *entry;
		struct stall_share share = {
			charge->stack, stack_activity(charge->stack, charge->weight.cpu),
			weight_within(charge->weight, charge->span, range).wall, charge->span.start
		};
		// Idle waits lie before and after a busy stretch, even if their span reaches into
		// it.
		if (share.time > 0 && !(busy && share.activity == ACTIVITY_IDLE))
			add_share(&stall->meanwhile, share);
	}
	arrfree(charges);
}

// Of the vector @open, which is sorted by thread, the one that @stall continues; or NULL.
static struct stall *find_earlier(struct stall *open, const struct stall *stall)
{
	size_t low = vec_bisect(other, open, other->thread.number < stall->thread.number);
	for (; low < arrlenu(open) && open[low].thread.number == stall->thread.number; low++) {
		if (open[low].kind == stall->kind && open[low].span.start == stall->span.start &&
		    culprit_of(&open[low]) == culprit_of(stall) &&
		    open[low].held.start == stall->held.start)
			return &open[low];
	}
	return NULL;
}

static void add_batches(struct stall *stall, struct past_batch *history, size_t first)
{
	for (size_t i = first; i < arrlenu(history); i++)
		add_charges(stall, &history[i]);
	vec_sort(stall->meanwhile, compare_shares);
	if (stall->kind == ACTIVITY_RUNNING && arrlen(stall->meanwhile))
		stall->stack = stall->meanwhile[0].stack;
}

// A stall may outlast the history, so an open one gathers its charges batch by batch.
static void explain(struct stall *stall, struct stall *open, struct past_batch *history)
{
	if (!culprit_of(stall))
		return;
	struct stall *earlier = find_earlier(open, stall);
	size_t first = arrlenu(history) - 1;
	if (earlier)
		stall->meanwhile = TAKE(earlier->meanwhile);
	while (!earlier && first && history[first].start > stall->span.start)
		first--;
	add_batches(stall, history, first);
}

static int compare_threads(const void *left, const void *right)
{
	return COMPARE(((const struct stall *)left)->thread.number,
		       ((const struct stall *)right)->thread.number);
}

static int compare_lengths(const void *left, const void *right)
{
	const struct stall *a = left;
	const struct stall *b = right;
	int order = COMPARE(span_length(b->span), span_length(a->span));
	order = order ? order : COMPARE(a->span.start, b->span.start);
	return order ? order : compare_threads(a, b);
}

static void prune(struct stall_list *list, int64_t now)
{
	vec_sort(list->ended, compare_lengths);
	size_t kept = 0;
	size_t recent = 0;
	vec_each(stall, list->ended) {
		recent += stall->span.end > now - STALLS_RECENT;
		if (kept < STALLS_KEPT ||
		    (stall->span.end > now - STALLS_RECENT && recent <= STALLS_KEPT)) {
			list->ended[kept++] = *stall;
			continue;
		}
		list->longest_dropped = MAX(list->longest_dropped, span_length(stall->span));
		arrfree(stall->meanwhile);
	}
	arrsetlen(list->ended, kept);
	struct strings used = { 0 };
	vec_each(stall, list->ended)
		wait_copy_strings(&stall->wait, &used);
	vec_each(stall, list->open)
		wait_copy_strings(&stall->wait, &used);
	vec_each(stall, list->settling)
		wait_copy_strings(&stall->wait, &used);
	strings_release(&list->strings);
	list->strings = used;
}

static void keep(struct stall_list *list, const struct stall *stall)
{
	arrput(list->ended, *stall);
	if (list->listener)
		list->listener(list->context, stall);
}

void stall_list_settle(struct stall_list *list)
{
	vec_each(stall, list->settling)
		keep(list, stall);
	arrfree(list->settling);
}

static bool awaits_charges(const struct stall *stall, const struct recording_stats *stats)
{
	int64_t length = span_length(range_of(stall));
	return culprit_of(stall) && !stats->finished &&
	       length - stall_explained_time(stall) > MAX(stats->period, length / NOTABLE_SHARE);
}

void stall_list_add(struct stall_list *list, struct stall *stalls, struct past_batch *history,
		    const struct recording_stats *stats)
{
	vec_each(stall, list->settling)
		add_batches(stall, history, arrlenu(history) - 1);
	stall_list_settle(list);
	struct stall *were_open = TAKE(list->open);
	vec_each(stall, stalls) {
		explain(stall, were_open, history);
		if (stall->is_open && !stall->is_cut)
			arrput(list->open, *stall);
		else if (awaits_charges(stall, stats))
			arrput(list->settling, *stall);
		else
			keep(list, stall);
	}
	arrfree(stalls);
	stalls_free(were_open);
	vec_sort(list->open, compare_threads);
	if (arrlenu(list->ended) >= PRUNE_AT)
		prune(list, stats->elapsed);
}

static void follow_stacks(struct stall *stalls)
{
	vec_each(stall, stalls) {
		stall->stack = stack_successor(stall->stack);
		vec_each(share, stall->meanwhile)
			share->stack = stack_successor(share->stack);
	}
}

void stall_list_follow_stacks(struct stall_list *list)
{
	follow_stacks(list->ended);
	follow_stacks(list->open);
	follow_stacks(list->settling);
}

struct stall stall_copy(const struct stall *stall, struct strings *pool)
{
	struct stall copy = *stall;
	wait_copy_strings(&copy.wait, pool);
	copy.meanwhile = NULL;
	vec_each(share, stall->meanwhile)
		arrput(copy.meanwhile, *share);
	return copy;
}

struct stall *stall_list_copy(const struct stall_list *list, struct strings *pool)
{
	struct stall *copies = NULL;
	vec_each(stall, list->ended)
		arrput(copies, stall_copy(stall, pool));
	vec_each(stall, list->open)
		arrput(copies, stall_copy(stall, pool));
	vec_each(stall, list->settling)
		arrput(copies, stall_copy(stall, pool));
	vec_sort(copies, compare_lengths);
	return copies;
}

void stalls_free(struct stall *stalls)
{
	vec_each(stall, stalls)
		arrfree(stall->meanwhile);
	arrfree(stalls);
}

void stall_list_reset(struct stall_list *list)
{
	stalls_free(TAKE(list->ended));
	list->longest_dropped = 0;
}

void stall_list_release(struct stall_list *list)
{
	stalls_free(list->ended);
	stalls_free(list->open);
	stalls_free(list->settling);
	strings_release(&list->strings);
}
