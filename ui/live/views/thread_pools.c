#include "ui/live/views/thread_pools.h"

#define RANKED_SECONDS 5
#define DEADLOCKED_RANK 100

// In coarse steps and over some seconds, so that rows do not trade places at every refresh.
static int rank_of(const struct moment_thread *thread)
{
	if (thread->status.deadlocked)
		return DEADLOCKED_RANK;
	int sum = 0;
	int seconds = 0;
	while (seconds < RANKED_SECONDS && thread->strip.percent[seconds] != STRIP_UNBORN)
		sum += thread->strip.percent[seconds++];
	return seconds ? (sum / seconds + 19) / 20 : 0;
}

static int compare_pools(const struct moment_thread *a, const struct moment_thread *b)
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
	const struct moment_thread *a = *(const struct moment_thread *const *)left;
	const struct moment_thread *b = *(const struct moment_thread *const *)right;
	const struct query *query = context;
	int order = compare_pools(a, b);
	if (!order && !query->by_age)
		order = COMPARE(rank_of(b), rank_of(a));
	return order ? order : COMPARE(a->status.thread, b->status.thread);
}

static int compare_teams(const void *left, const void *right)
{
	const struct team *a = left;
	const struct team *b = right;
	int order = COMPARE(a->process_eldest, b->process_eldest);
	order = order ? order : COMPARE(b->rank, a->rank);
	return order ? order : COMPARE(a->eldest, b->eldest);
}

// By Boyer and Moore's vote, which finds a majority if there is one.
static const struct moment_thread *find_typical(const struct moment_thread **threads, size_t count)
{
	const struct moment_thread *typical = threads[0];
	for (size_t i = 0, lead = 0; i < count; i++) {
		if (threads[i]->status.state == 'R')
			return threads[i];
		typical = lead ? typical : threads[i];
		lead = threads[i]->status.stack == typical->status.stack ? lead + 1 : lead - 1;
	}
	return typical;
}

static struct team form_team(const struct moment_thread **threads, size_t count, bool by_age)
{
	struct team team = { .typical = find_typical(threads, count),
			     .rank = by_age ? 0 : rank_of(threads[0]),
			     .eldest = UINT32_MAX };
	for (size_t i = 0; i < count; i++) {
		arrput(team.members, threads[i]);
		team.eldest = MIN(team.eldest, threads[i]->status.thread);
	}
	return team;
}

// The teams of a process follow each other.
static void date_processes(struct team *teams)
{
	for (size_t start = 0, end = 0; start < arrlenu(teams); start = end) {
		uint32_t eldest = UINT32_MAX;
		pid_t pid = teams[start].members[0]->status.pid;
		for (; end < arrlenu(teams) && teams[end].members[0]->status.pid == pid; end++)
			eldest = MIN(eldest, teams[end].eldest);
		for (size_t i = start; i < end; i++)
			teams[i].process_eldest = eldest;
	}
}

struct team *thread_pools_list(struct sieve *sieve)
{
	const struct moment_thread **threads = NULL;
	vec_each(thread, sieve->moment->threads) {
		struct charge now = { .thread = thread->status.thread,
				      .stack = thread->status.stack };
		if (moment_lists(sieve->moment, thread) && sieve_passes(sieve, &now))
			arrput(threads, thread);
	}
	size_t count = arrlenu(threads);
	if (count)
		qsort_r(threads, count, sizeof(*threads), compare_members, (void *)sieve->query);
	struct team *teams = NULL;
	for (size_t start = 0, size; start < count; start += size) {
		for (size = 1; start + size < count; size++) {
			if (compare_pools(threads[start], threads[start + size]))
				break;
		}
		size = size < MIN_POOL_SIZE ? 1 : size;
		arrput(teams, form_team(threads + start, size, sieve->query->by_age));
	}
	arrfree(threads);
	date_processes(teams);
	vec_sort(teams, compare_teams);
	return teams;
}

void thread_pools_free(struct team *teams)
{
	vec_each(team, teams)
		arrfree(team->members);
	arrfree(teams);
}
