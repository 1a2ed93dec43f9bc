#include "ui/report/profile/path_index.h"

static int compare_shares(const void *left, const void *right)
{
	const struct path_share *a = left, *b = right;
	int order = COMPARE((uintptr_t)a->thread, (uintptr_t)b->thread);
	return order ? order : COMPARE((uintptr_t)a->stack, (uintptr_t)b->stack);
}

struct path_index path_index_build(const struct paths *paths, const struct tally *tally)
{
	struct path_share *shares = NULL;
	vec_each(share, paths->shares)
		arrput(shares, *share);
	vec_sort(shares, compare_shares);
	size_t kept = 0;
	vec_each(share, shares) {
		if (kept && !compare_shares(&shares[kept - 1], share))
			weight_add(&shares[kept - 1].weight, share->weight);
		else
			shares[kept++] = *share;
	}
	if (shares)
		arrsetlen(shares, kept);
	return (struct path_index){ tally, shares };
}

struct path_index path_index_of_thread(const struct path_index *index,
				       const struct thread_time *thread)
{
	size_t low = vec_bisect(share, index->shares, (uintptr_t)share->thread < (uintptr_t)thread);
	struct path_index part = { .tally = index->tally };
	for (; low < arrlenu(index->shares) && index->shares[low].thread == thread; low++)
		arrput(part.shares, index->shares[low]);
	return part;
}

void path_index_release(struct path_index *index)
{
	arrfree(index->shares);
}

static struct path_share *find(const struct path_index *index, const struct thread_time *thread,
			       const struct stack *stack)
{
	struct path_share key = { .thread = thread, .stack = stack };
	return index->shares ? bsearch(&key, index->shares, arrlenu(index->shares), sizeof(key),
				       compare_shares)
			     : NULL;
}

struct path_share *path_index_find(const struct path_index *index, uint32_t thread,
				   const struct stack *stack)
{
	// A full profile gives a thread's new stacks to the other threads.
	return find(index, tally_thread(index->tally, thread), stack) ?: find(index, NULL, stack);
}
