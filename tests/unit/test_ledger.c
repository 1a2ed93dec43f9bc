#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/record/ledger.h"
#include "tests/unit/unit.h"

#define US MICROSECOND
#define MS MILLISECOND

enum {
	WORK,
	LONG_WAIT,
	SHORT_WAIT,
	KERNEL,
	READY,
	LOST,
	CPU_UNSAMPLED,
	WAIT_UNSAMPLED,
	STACK_COUNT
};

// Only their addresses matter.
static const struct stack *stack(int index)
{
	static uint64_t places[STACK_COUNT];
	return (const struct stack *)&places[index];
}

static struct accounting open_accounting(void)
{
	return (struct accounting){ .period = MS,
				    .kernel = stack(KERNEL),
				    .ready = stack(READY),
				    .lost = stack(LOST),
				    .cpu_unsampled = stack(CPU_UNSAMPLED),
				    .wait_unsampled = stack(WAIT_UNSAMPLED) };
}

static int64_t charged(const struct accounting *accounting, int index)
{
	int64_t sum = 0;
	vec_each(charge, accounting->charges)
		sum += index == STACK_COUNT || charge->stack == stack(index) ? charge->weight.wall
									     : 0;
	return sum;
}

// Block at @start for @length; a peek finds @seen, unless that is negative.
static int64_t block(struct ledger *ledger, int64_t start, int64_t length, int seen)
{
	switch_ledger_switch(&ledger->switched, start, PHASE_BLOCKED);
	if (seen >= 0)
		ledger_peek(ledger, start + length / 2, stack(seen));
	switch_ledger_switch(&ledger->switched, start + length, PHASE_RUNNING);
	return start + length;
}

TEST(missed_waits_take_the_stack_of_waits_of_their_length)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, NULL);
	int64_t now = 0;
	for (int i = 0; i < 100; i++) {
		now = block(&ledger, now, 100 * US, i == 50 ? SHORT_WAIT : -1);
		now = block(&ledger, now, 30 * MS, LONG_WAIT);
	}
	ledger_close(&ledger, ledger.account.until);
	assert_int_equal(charged(&accounting, SHORT_WAIT), 10 * MS);
	assert_int_equal(charged(&accounting, LONG_WAIT), 3000 * MS);
	assert_int_equal(charged(&accounting, STACK_COUNT), now);
	arrfree(accounting.charges);
}

TEST(preemption_belongs_to_the_running_stack)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, NULL);
	switch_ledger_switch(&ledger.switched, 500 * US, PHASE_PREEMPTED);
	switch_ledger_switch(&ledger.switched, 4500 * US, PHASE_RUNNING);
	ledger_sample(&ledger, 5 * MS, stack(WORK));
	ledger_close(&ledger, ledger.account.until);
	assert_int_equal(arrlen(accounting.charges), 1);
	assert_int_equal(accounting.charges[0].weight.cpu, MS);
	assert_int_equal(charged(&accounting, WORK), 5 * MS);
	arrfree(accounting.charges);
}

TEST(time_that_perf_hides_is_labelled)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, NULL);
	ledger.account.kernel_hidden = true;
	for (int i = 1; i <= 100; i++)
		ledger_sample(&ledger, 4 * MS * i, stack(WORK));
	ledger_close(&ledger, ledger.account.until);
	assert_in_range(charged(&accounting, WORK), 100 * MS, 102 * MS);
	assert_int_equal(charged(&accounting, WORK) + charged(&accounting, KERNEL), 400 * MS);
	arrfree(accounting.charges);
}

TEST(a_gap_without_system_time_is_not_the_kernels)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, NULL);
	ledger.account.kernel_hidden = true;
	ledger_sample(&ledger, MS, stack(WORK));
	switch_ledger_switch(&ledger.switched, 100 * MS, PHASE_PREEMPTED);
	ledger.switched.out_of_kernel = true;
	ledger_flush(&ledger, 300 * MS);
	ledger_close(&ledger, ledger.account.until);
	assert_int_equal(charged(&accounting, WORK), 300 * MS);
	arrfree(accounting.charges);
}

TEST(lost_records_are_labelled)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, NULL);
	ledger_sample(&ledger, MS, stack(WORK));
	switch_ledger_lose(&ledger.switched, 21 * MS);
	ledger_sample(&ledger, 22 * MS, stack(WORK));
	ledger_close(&ledger, ledger.account.until);
	assert_int_equal(charged(&accounting, LOST), 20 * MS);
	assert_int_equal(charged(&accounting, WORK), 2 * MS);
	arrfree(accounting.charges);
}

TEST(polled_totals_are_split_once)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, &(struct schedstat){ .slices = 1 });
	struct schedstat stat = { .running = 3 * MS, .ready = 0, .slices = 2 };
	assert_false(polled_ledger_poll(&ledger.polled, 3 * MS, &stat));
	polled_ledger_stop(&ledger.polled, stack(WORK), 0, true);
	assert_false(polled_ledger_poll(&ledger.polled, 4 * MS, &stat));
	ledger_peek(&ledger, 4 * MS, stack(LONG_WAIT));
	assert_true(polled_ledger_poll(&ledger.polled, 900 * MS, &stat));
	ledger_close(&ledger, ledger.account.until);
	assert_int_equal(charged(&accounting, WORK), 3 * MS);
	assert_int_equal(charged(&accounting, LONG_WAIT), 897 * MS);
	assert_int_equal(charged(&accounting, STACK_COUNT), 900 * MS);
	arrfree(accounting.charges);
}

TEST(a_run_of_stops_leaves_earlier_waits_their_time)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, &(struct schedstat){ .slices = 1 });
	polled_ledger_stop(&ledger.polled, stack(WORK), 0, true);
	polled_ledger_poll(&ledger.polled, 3 * MS,
			   &(struct schedstat){ .running = MS, .slices = 3 });
	polled_ledger_stop(&ledger.polled, stack(WORK), 0, true);
	polled_ledger_poll(&ledger.polled, 4100 * US,
			   &(struct schedstat){ .running = 2 * MS, .slices = 4 });
	polled_ledger_stop(&ledger.polled, stack(WORK), 0, false);
	ledger_peek(&ledger, 4100 * US, stack(SHORT_WAIT));
	assert_int_equal(charged(&accounting, WORK), 2100 * US);
	assert_int_equal(charged(&accounting, SHORT_WAIT), 2 * MS);
	arrfree(accounting.charges);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(missed_waits_take_the_stack_of_waits_of_their_length),
		cmocka_unit_test(preemption_belongs_to_the_running_stack),
		cmocka_unit_test(time_that_perf_hides_is_labelled),
		cmocka_unit_test(a_gap_without_system_time_is_not_the_kernels),
		cmocka_unit_test(lost_records_are_labelled),
		cmocka_unit_test(a_run_of_stops_leaves_earlier_waits_their_time),
		cmocka_unit_test(polled_totals_are_split_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
