#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "resolve/base/containers.h"
#include "sampler/record/wait_errors.h"
#include "tests/unit/unit.h"

#define WAITS 1000

static int64_t mixed_up_per_wait(struct wait_count count)
{
	struct wait_errors errors = { 0 };
	wait_errors_count(&errors, &count, WAITS, true);
	return errors.mixed_up / WAITS;
}

static struct wait_count mixed_with(unsigned percent_shared)
{
	return (struct wait_count){ .sleep_peeks = 100,
				    .other_peeks = 100,
				    .cpu_checks = 50,
				    .shared_cpu_checks = percent_shared / 2,
				    .may_mix = true };
}

TEST(the_estimate_grows_with_the_share_of_sleeps_on_our_cpu)
{
	assert_int_equal(mixed_up_per_wait(mixed_with(0)), 8 * MICROSECOND);
	assert_int_equal(mixed_up_per_wait(mixed_with(20)), 8 * MICROSECOND);
	assert_int_equal(mixed_up_per_wait(mixed_with(50)), 15 * MICROSECOND);
	assert_int_equal(mixed_up_per_wait(mixed_with(100)), 30 * MICROSECOND);
}

// This thread stands in for the target, and so is always on our CPU.
TEST(sleeps_on_our_cpu_raise_the_estimate)
{
	cpu_set_t here = { 0 };
	CPU_SET((size_t)sched_getcpu(), &here);
	assert_int_equal(sched_setaffinity(0, sizeof(here), &here), 0);
	struct task self = task_at(AT_FDCWD, gettid());
	struct wait_count count = mixed_with(0);
	assert_int_equal(mixed_up_per_wait(count), 8 * MICROSECOND);
	for (int i = 0; i < 500; i++)
		wait_count_sleep(&count, &self, NULL, NEVER);
	assert_true(mixed_up_per_wait(count) > 28 * MICROSECOND);
}

// A thread sleeps once for @first and once for @second, and peeks see each only that long.
static double skew_of(int64_t first, int64_t second, double shared)
{
	struct sleep_skew skew = { 0 };
	static const uint64_t stacks[2]; // Only their addresses matter.
	int64_t lengths[] = { first, second };
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		for (int64_t peeks = lengths[i] / MICROSECOND; peeks--;)
			skewed_sleep_measure(sleep_skew_peek(&skew, (const void *)&stacks[i]),
					     lengths[i]);
	}
	return sleep_skew_share(&skew, shared);
}

TEST(only_sleeps_of_unlike_lengths_on_our_cpu_are_skewed)
{
	// With the slack they take 75 and 225 us.
	assert_float_equal(skew_of(25 * MICROSECOND, 175 * MICROSECOND, 1), 0.25 - 0.125, 1e-4);
	assert_float_equal(skew_of(25 * MICROSECOND, 175 * MICROSECOND, 0), 0, 1e-4);
	assert_float_equal(skew_of(25 * MICROSECOND, 25 * MICROSECOND, 1), 0, 1e-4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_estimate_grows_with_the_share_of_sleeps_on_our_cpu),
		cmocka_unit_test(sleeps_on_our_cpu_raise_the_estimate),
		cmocka_unit_test(only_sleeps_of_unlike_lengths_on_our_cpu_are_skewed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
