#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "sampler/record/ledger.h"
#include "tests/unit/unit.h"

#define US MICROSECOND
#define MS MILLISECOND

enum {
	WORK,
	OTHER_WORK,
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
	static uint64_t places[STACK_COUNT][sizeof(struct stack)];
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

TEST(a_short_wait_that_peeks_seldom_hit_keeps_its_time)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, NULL);
	int64_t now = 0;
	for (int i = 0; i < 100; i++) {
		now = block(&ledger, now, 70 * US, i == 50 ? SHORT_WAIT : -1);
		now = block(&ledger, now, 110 * US, LONG_WAIT);
	}
	ledger_close(&ledger, now);
	assert_int_equal(charged(&accounting, SHORT_WAIT), 7 * MS);
	arrfree(accounting.charges);
}

TEST(a_torn_peek_does_not_name_the_wait_that_follows)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, NULL);
	struct switch_ledger *switched = &ledger.switched;
	const uint64_t place = 1;
	switched->lengths_overlap = true;
	ledger.account.waits = (struct wait_count){ .sleep_peeks = 100, .other_peeks = 100 };
	switch_ledger_switch(switched, 0, PHASE_BLOCKED);
	switch_ledger_peek_at(switched, 50 * US, stack(SHORT_WAIT), place);
	switch_ledger_switch(switched, 100 * US, PHASE_RUNNING);
	switch_ledger_peek_at(switched, 300 * US, NULL, place);
	switch_ledger_switch(switched, 200 * US, PHASE_BLOCKED);
	ledger_flush(&ledger, MS);
	assert_true(switch_ledger_wants_peek(switched));
	ledger_peek(&ledger, 2 * MS, stack(LONG_WAIT));
	ledger_close(&ledger, 200 * US + SECOND);
	assert_int_equal(charged(&accounting, LONG_WAIT), SECOND);
	arrfree(accounting.charges);
}

TEST(a_preemption_is_not_work)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, NULL);
	switch_ledger_switch(&ledger.switched, 500 * US, PHASE_PREEMPTED);
	switch_ledger_switch(&ledger.switched, 4500 * US, PHASE_RUNNING);
	ledger_sample(&ledger, 5 * MS, stack(WORK), MS);
	ledger_close(&ledger, ledger.account.until);
	int64_t cpu = 0;
	vec_each(charge, accounting.charges)
		cpu += charge->weight.cpu;
	assert_int_equal(cpu, MS);
	assert_int_equal(charged(&accounting, WORK), MS);
	assert_int_equal(charged(&accounting, READY), 4 * MS);
	arrfree(accounting.charges);
}

TEST(time_that_perf_hides_is_labelled)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, NULL);
	ledger.account.kernel_hidden = true;
	for (int i = 1; i <= 100; i++)
		ledger_sample(&ledger, 4 * MS * i, stack(WORK), MS);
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
	ledger_sample(&ledger, MS, stack(WORK), MS);
	switch_ledger_switch(&ledger.switched, 100 * MS, PHASE_PREEMPTED);
	ledger.switched.out_of_kernel = true;
	ledger_flush(&ledger, 300 * MS);
	ledger_close(&ledger, ledger.account.until);
	assert_int_equal(charged(&accounting, WORK), 100 * MS);
	assert_int_equal(charged(&accounting, READY), 200 * MS);
	arrfree(accounting.charges);
}

TEST(lost_records_are_labelled)
{
	struct accounting accounting = open_accounting();
	struct ledger ledger;
	ledger_open(&ledger, &accounting, 1, 0, NULL);
	ledger_sample(&ledger, MS, stack(WORK), MS);
	switch_ledger_lose(&ledger.switched, 21 * MS);
	ledger_sample(&ledger, 22 * MS, stack(WORK), MS);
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
	polled_ledger_stop(&ledger.polled, stack(WORK), 1, 0, 0);
	assert_false(polled_ledger_poll(&ledger.polled, 4 * MS, &stat));
	ledger_peek(&ledger, 4 * MS, stack(LONG_WAIT));
	assert_true(polled_ledger_poll(&ledger.polled, 900 * MS, &stat));
	ledger_close(&ledger, ledger.account.until);
	assert_int_equal(charged(&accounting, WORK), 3 * MS);
	assert_int_equal(charged(&accounting, LONG_WAIT), 897 * MS);
	assert_int_equal(charged(&accounting, STACK_COUNT), 900 * MS);
	arrfree(accounting.charges);
}

// A thread whose counters never lag, and its polled ledger.
struct polled {
	struct accounting accounting;
	struct ledger ledger;
	struct schedstat stat;
	int64_t now;
};

static void open_polled(struct polled *thread)
{
	*thread = (struct polled){ .accounting = open_accounting(), .stat.slices = 1 };
	ledger_open(&thread->ledger, &thread->accounting, 1, 0, &thread->stat);
}

static struct polled_ledger *pass(struct polled *thread, int64_t running, int64_t ready,
				  int64_t blocked)
{
	thread->now += running + ready + blocked;
	thread->stat.running += running;
	thread->stat.ready += ready;
	thread->stat.slices++;
	polled_ledger_poll(&thread->ledger.polled, thread->now, &thread->stat);
	return &thread->ledger.polled;
}

TEST(a_run_of_stops_leaves_earlier_waits_their_time)
{
	struct polled thread;
	open_polled(&thread);
	polled_ledger_stop(pass(&thread, MS, 0, 2 * MS), stack(WORK), 1, 0, 0);
	polled_ledger_stop(pass(&thread, MS, 0, 100 * US), stack(WORK), 1, 0, 100 * US);
	ledger_peek(&thread.ledger, thread.now, stack(SHORT_WAIT));
	ledger_flush(&thread.ledger, thread.now);
	assert_int_equal(charged(&thread.accounting, WORK), 2100 * US);
	assert_int_equal(charged(&thread.accounting, SHORT_WAIT), 2 * MS);
	account_release(&thread.ledger.account);
	arrfree(thread.accounting.charges);
}

TEST(stops_share_time_evenly_and_take_none_from_the_run_queue)
{
	struct polled thread;
	open_polled(&thread);
	polled_ledger_stop(pass(&thread, 1800 * US, 3 * MS, 0), stack(WORK), 1, 0, 0);
	polled_ledger_stop(pass(&thread, 200 * US, MS, 0), stack(OTHER_WORK), 1, 0, 0);
	ledger_close(&thread.ledger, thread.now);
	assert_int_equal(charged(&thread.accounting, WORK), MS);
	assert_int_equal(charged(&thread.accounting, OTHER_WORK), MS);
	assert_int_equal(charged(&thread.accounting, READY), 4 * MS);
	arrfree(thread.accounting.charges);
}

TEST(a_torn_peek_goes_to_a_whole_one_at_its_place)
{
	struct polled thread;
	open_polled(&thread);
	polled_ledger_peek(pass(&thread, 0, 0, MS), stack(WAIT_UNSAMPLED), 1, true);
	polled_ledger_peek(pass(&thread, 0, 0, MS), stack(SHORT_WAIT), 1, false);
	polled_ledger_peek(pass(&thread, 0, 0, MS), stack(LONG_WAIT), 2, false);
	polled_ledger_peek(pass(&thread, 0, 0, MS), stack(WAIT_UNSAMPLED), 3, true);
	ledger_close(&thread.ledger, thread.now);
	assert_int_equal(charged(&thread.accounting, SHORT_WAIT), 2 * MS);
	assert_int_equal(charged(&thread.accounting, LONG_WAIT), MS);
	assert_int_equal(charged(&thread.accounting, WAIT_UNSAMPLED), MS);
	arrfree(thread.accounting.charges);
}

TEST(a_starved_thread_is_not_shown_as_blocked)
{
	struct polled thread;
	open_polled(&thread);
	polled_ledger_stop(pass(&thread, MS, 0, 0), stack(WORK), 1, 0, 0);
	for (int64_t now = 2 * MS; now <= 501 * MS; now += MS) {
		polled_ledger_poll(&thread.ledger.polled, now, &thread.stat);
		ledger_flush(&thread.ledger, now);
	}
	ledger_close(&thread.ledger, 501 * MS);
	assert_int_equal(charged(&thread.accounting, READY), 500 * MS);
	assert_int_equal(charged(&thread.accounting, STACK_COUNT), 501 * MS);
	arrfree(thread.accounting.charges);
}

TEST(each_sample_of_a_short_thread_stands_for_a_period)
{
	struct polled thread;
	open_polled(&thread);
	thread.stat.running = thread.ledger.polled.stat.running = 100 * US;
	polled_ledger_backdate(&thread.ledger.polled, -MS);
	polled_ledger_stop(pass(&thread, 0, 0, 0), stack(WORK), 1, 0, 0);
	polled_ledger_stop(pass(&thread, MS, 0, 0), stack(OTHER_WORK), 1, 0, 0);
	polled_ledger_vanish(&thread.ledger.polled, 2 * MS);
	ledger_close(&thread.ledger, 2 * MS);
	assert_int_equal(charged(&thread.accounting, WORK), MS);
	assert_int_equal(charged(&thread.accounting, OTHER_WORK), MS);
	assert_int_equal(charged(&thread.accounting, STACK_COUNT), 2 * MS);
	arrfree(thread.accounting.charges);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(missed_waits_take_the_stack_of_waits_of_their_length),
		cmocka_unit_test(a_short_wait_that_peeks_seldom_hit_keeps_its_time),
		cmocka_unit_test(a_torn_peek_does_not_name_the_wait_that_follows),
		cmocka_unit_test(a_preemption_is_not_work),
		cmocka_unit_test(time_that_perf_hides_is_labelled),
		cmocka_unit_test(a_gap_without_system_time_is_not_the_kernels),
		cmocka_unit_test(lost_records_are_labelled),
		cmocka_unit_test(a_run_of_stops_leaves_earlier_waits_their_time),
		cmocka_unit_test(stops_share_time_evenly_and_take_none_from_the_run_queue),
		cmocka_unit_test(a_torn_peek_goes_to_a_whole_one_at_its_place),
		cmocka_unit_test(a_starved_thread_is_not_shown_as_blocked),
		cmocka_unit_test(each_sample_of_a_short_thread_stands_for_a_period),
		cmocka_unit_test(polled_totals_are_split_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
