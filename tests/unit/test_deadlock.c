#include "resolve/base/containers.h"
#include "sampler/wait/deadlock.h"
#include "tests/unit/unit.h"

struct wait_edge {
	pid_t waiter, blocker;
	bool runs; // Between two looks.
	bool handed_over;
};

static bool is_in_place(void *looks, void *thread, uint64_t *slices)
{
	*slices = ((const struct wait_edge *)thread)->runs ? ++*(uint64_t *)looks : 0;
	return true;
}

static bool has_same_owner(void *looks, void *thread)
{
	(void)looks;
	return !((const struct wait_edge *)thread)->handed_over;
}

static struct deadlock *find(const struct wait_edge *list, size_t count)
{
	struct wait waits[16];
	struct waiter *waiters = NULL;
	for (size_t i = 0; i < count; i++) {
		waits[i] = (struct wait){ .owner = list[i].blocker, .owner_state = OWNER_THREAD };
		arrput(waiters,
		       ((struct waiter){ list[i].waiter, &waits[i], (void *)&list[i], 0 }));
	}
	uint64_t looks = 0;
	struct deadlock *deadlocks = deadlocks_find(
		waiters, &(struct waiter_probe){ is_in_place, has_same_owner, &looks, 0 });
	arrfree(waiters);
	return deadlocks;
}

TEST(a_chain_is_no_cycle)
{
	static const struct wait_edge edges[] = { { 1, .blocker = 2 },
						  { 2, .blocker = 3 },
						  { 4, .blocker = 2 } };
	assert_null(find(edges, ARRAY_SIZE(edges)));
}

TEST(each_cycle_has_its_own_followers)
{
	static const struct wait_edge edges[] = { { 1, .blocker = 2 }, { 2, .blocker = 9 },
						  { 9, .blocker = 7 }, { 7, .blocker = 8 },
						  { 8, .blocker = 9 }, { 3, .blocker = 1 },
						  { 5, .blocker = 5 }, { 20, .blocker = 5 },
						  { 6, .blocker = 30 } };
	struct deadlock *deadlocks = find(edges, ARRAY_SIZE(edges));
	assert_int_equal(arrlen(deadlocks), 2);
	assert_int_equal(arrlen(deadlocks[0].tids), 3);
	assert_memory_equal(deadlocks[0].tids, ((pid_t[]){ 7, 8, 9 }), 3 * sizeof(pid_t));
	assert_int_equal(deadlocks[0].behind, 3);
	assert_int_equal(arrlen(deadlocks[1].tids), 1);
	assert_int_equal(deadlocks[1].tids[0], 5);
	assert_int_equal(deadlocks[1].behind, 1);
	deadlocks_free(deadlocks);
}

TEST(a_cycle_that_moves_is_no_deadlock)
{
	static const struct wait_edge edges[] = {
		{ 1, 2, .runs = true },	       { 2, .blocker = 1 }, { 3, .blocker = 4 },
		{ 4, 3, .handed_over = true }, { 5, .blocker = 6 }, { 6, .blocker = 5 }
	};
	struct deadlock *deadlocks = find(edges, ARRAY_SIZE(edges));
	assert_int_equal(arrlen(deadlocks), 1);
	assert_int_equal(deadlocks[0].tids[0], 5);
	deadlocks_free(deadlocks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chain_is_no_cycle),
		cmocka_unit_test(each_cycle_has_its_own_followers),
		cmocka_unit_test(a_cycle_that_moves_is_no_deadlock),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
