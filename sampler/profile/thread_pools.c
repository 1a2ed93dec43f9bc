#include "sampler/profile/thread_pools.h"

#define RANKED_SECONDS 5
#define DEADLOCKED_RANK 1000000
#define PROCESS_STEP 5 // Percent of a CPU.

static int recent_percent(const struct profile_thread *thread)
{
	int sum = 0;
	int seconds = 0;
	while (seconds < RANKED_SECONDS && thread->cpu_history[seconds] != BEFORE_THREAD)
		sum += thread->cpu_history[seconds++];
	return seconds ? sum / seconds : 0;
}

// In coarse steps and over some seconds, so that rows do not trade places at every refresh.
static int rank_of(const struct profile_thread *thread)
{
	return thread->status.deadlocked ? DEADLOCKED_RANK : (recent_percent(thread) + 19) / 20;
}

static int compare_pools(const struct profile_thread *a, const struct profile_thread *b)
{
	int order = pool_compare(&a->status, &b->status);
	// A deadlock must not hide in a pool.
	if (!order && (a->status.deadlocked || b->status.deadlocked))
		order = COMPARE(a->status.deadlocked ? a->status.thread : 0,
				b->status.deadlocked ? b->status.thread : 0);
	return order;
}

static int compare_members(const void *left, const void *right, void *context)
{
	const struct profile_thread *a = *(const struct profile_thread *const *)left;
	const struct profile_thread *b = *(const struct profile_thread *const *)right;
	const struct query *query = context;
	int order = compare_pools(a, b);
	if (!order && !query->by_age)
		order = COMPARE(rank_of(b), rank_of(a));
	return order ? order : COMPARE(a->status.thread, b->status.thread);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct thread_pool *a = left;
	const struct thread_pool *b = right;
	int order = COMPARE(b->process_rank, a->process_rank);
	order = order ? order : COMPARE(a->process_oldest, b->process_oldest);
	order = order ? order : COMPARE(b->rank, a->rank);
	return order ? order : COMPARE(a->oldest, b->oldest);
}

// By Boyer and Moore's vote, which finds a majority if there is one.
static const struct profile_thread *find_typical(const struct profile_thread **threads,
						 size_t count)
{
	const struct profile_thread *typical = threads[0];
	for (size_t i = 0, lead = 0; i < count; i++) {
		if (threads[i]->status.state == 'R')
			return threads[i];
		typical = lead ? typical : threads[i];
		lead = threads[i]->status.stack == typical->status.stack ? lead + 1 : lead - 1;
	}
	return typical;
}

static struct thread_pool form_pool(const struct profile_thread **threads, size_t count,
				    bool by_age)
{
	struct thread_pool pool = { .typical = find_typical(threads, count),
				    .rank = by_age ? 0 : rank_of(threads[0]),
				    .oldest = UINT32_MAX };
	for (size_t i = 0; i < count; i++) {
		arrput(pool.members, threads[i]);
		pool.oldest = MIN(pool.oldest, threads[i]->status.thread);
	}
	return pool;
}

// The pools of a process follow each other.
static void rank_processes(struct thread_pool *pools, bool by_age)
{
	for (size_t start = 0, end = 0; start < arrlenu(pools); start = end) {
		uint32_t oldest = UINT32_MAX;
		uint32_t process = pools[start].members[0]->status.process;
		for (; end < arrlenu(pools) && pools[end].members[0]->status.process == process;
		     end++)
			oldest = MIN(oldest, pools[end].oldest);
		int percent = 0;
		bool deadlocked = false;
		for (size_t i = start; i < end; i++) {
			vec_each(member, pools[i].members) {
				percent += recent_percent(*member);
				deadlocked |= (*member)->status.deadlocked;
			}
		}
		int rank = deadlocked ? DEADLOCKED_RANK : howmany(percent, PROCESS_STEP);
		for (size_t i = start; i < end; i++) {
			pools[i].process_oldest = oldest;
			pools[i].process_rank = by_age ? 0 : rank;
		}
	}
}

struct thread_pool *thread_pools_list(const struct profile_snapshot *snapshot,
				      const struct profile_thread *candidates,
				      struct matcher *matcher)
{
	const struct profile_thread **threads = NULL;
	// Another thread or process can still be chosen here, but only within a group.
	const struct scope *scope = &matcher->query->scope;
	bool in_group = scope->kind == SCOPE_PROGRAM || scope->kind == SCOPE_CONTAINER;
	vec_each(thread, candidates) {
		if (snapshot_lists(snapshot, thread) &&
		    (!in_group || scope_holds(scope, &thread->status)) &&
		    matcher_passes(matcher, &thread->status, thread->status.stack))
			arrput(threads, thread);
	}
	size_t count = arrlenu(threads);
	if (count)
		qsort_r(threads, count, sizeof(*threads), compare_members, (void *)matcher->query);
	struct thread_pool *pools = NULL;
	for (size_t start = 0, size; start < count; start += size) {
		for (size = 1; start + size < count; size++) {
			if (compare_pools(threads[start], threads[start + size]))
				break;
		}
		size = size < MIN_POOL_SIZE ? 1 : size;
		arrput(pools, form_pool(threads + start, size, matcher->query->by_age));
	}
	arrfree(threads);
	rank_processes(pools, matcher->query->by_age);
	vec_sort(pools, compare_ranks);
	return pools;
}

void thread_pools_free(struct thread_pool *pools)
{
	vec_each(pool, pools)
		arrfree(pool->members);
	arrfree(pools);
}
