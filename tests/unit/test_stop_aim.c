#include <string.h>

#include "resolve/base/clock.h"
#include "sampler/record/stop_aim.h"
#include "sampler/record/stop_budget.h"
#include "tests/unit/unit.h"

#define US MICROSECOND
#define MS MILLISECOND
#define X86_64_SCHED_YIELD 24

// A stop at a tick that was due at 1 s, of a thread that had been @queued for that long.
static struct stop stop_after(int64_t late, int64_t queued, long call)
{
	int64_t woke_at = SECOND + late;
	return (struct stop){ .wakeup = { SECOND, woke_at },
			      .interrupted_at = woke_at + 10 * US,
			      .held_at = woke_at + 20 * US,
			      .capture.arch = &arch_x86_64,
			      .left_syscall = call,
			      .held = { .ready = queued, .slices = queued > 0 } };
}

static int64_t judge(struct stop_aim *aim, struct stop stop)
{
	struct stop_verdict verdict = stop_aim_judge(aim, &(struct aim_score){ 0 }, &stop, MS);
	return verdict.is_fair ? verdict.overrun : -1;
}

TEST(only_a_thread_that_ran_at_the_tick_gives_a_sample)
{
	struct stop_aim aim = { 0 };
	assert_int_equal(judge(&aim, stop_after(5 * US, 0, -1)), 0);
	assert_int_equal(judge(&aim, stop_after(5 * US, 20 * US, -1)), 0);
	assert_true(judge(&aim, stop_after(5 * US, 2 * MS, 0)) < 0);
	assert_true(judge(&aim, stop_after(3 * MS, 20 * US, 0)) < 0);
	aim.may_keep_us_waiting = true;
	assert_int_equal(judge(&aim, stop_after(3 * MS, 20 * US, 0)), 2500 * US);
	assert_true(judge(&aim, stop_after(3 * MS, 20 * US, X86_64_SCHED_YIELD)) < 0);
}

static int64_t judge_at(enum run_place place, int64_t queued)
{
	struct stop stop = stop_after(5 * US, queued, 0);
	stop.place = place;
	return judge(&(struct stop_aim){ 0 }, stop);
}

TEST(a_thread_that_blocks_or_wakes_during_a_stop_gives_no_sample)
{
	assert_int_equal(judge_at(RUN_PLACE_DISPLACED, 20 * US), 0);
	assert_int_equal(judge_at(RUN_PLACE_CPU, 0), 0);
	assert_true(judge_at(RUN_PLACE_CPU, 20 * US) < 0);
	// It cannot have been runnable when we woke, 10 us before the interrupt.
	assert_true(judge_at(RUN_PLACE_UNKNOWN, 5 * US) < 0);
}

// It has run for that long by the time that it stops, 25 us after the tick.
static struct stop_verdict judge_joined(int64_t queued, int64_t running)
{
	struct stop stop = stop_after(5 * US, queued, -1);
	stop.join = true;
	stop.held.running = running;
	struct stop_aim sleeper = { .in_timeouts = UINT64_MAX };
	return stop_aim_judge(&sleeper, &(struct aim_score){ 0 }, &stop, MS);
}

TEST(a_thread_that_has_started_on_another_cpu_since_the_tick_gives_no_sample)
{
	assert_true(judge_joined(20 * US, 0).is_fair);
	assert_false(judge_joined(0, 15 * US).is_fair);
	assert_false(judge_joined(0, 15 * US).was_outrun);
	assert_true(judge_joined(0, 30 * US).is_fair);
	assert_true(judge_joined(0, 30 * US).was_outrun);
	assert_true(judge_joined(0, 100 * US).is_fair);
	assert_false(judge_joined(0, 100 * US).was_outrun);
}

TEST(frequent_calls_make_us_join_and_rare_ones_do_not)
{
	struct stop_aim aim = { 0 };
	for (int i = 0; i < 1000; i++) {
		judge(&aim, stop_after(0, 0, i % 50 ? -1 : 0));
		assert_false(stop_aim_joins(&aim));
	}
	for (int i = 0; i < 30; i++)
		judge(&aim, stop_after(0, 0, i % 10 ? -1 : 0));
	assert_true(stop_aim_joins(&aim));
	aim.survey.stat.real_time = true;
	assert_false(stop_aim_joins(&aim));
}

static const char *bias(uint64_t at_calls, uint64_t dropped)
{
	return aim_score_bias(&(struct aim_score){ .samples = 10000,
						   .at_calls = at_calls,
						   .dropped_at_calls = dropped,
						   .user_time = 8 * SECOND,
						   .system_time = 2 * SECOND });
}

TEST(a_bias_is_reported_only_beyond_noise)
{
	assert_null(bias(2400, 0));
	assert_non_null(strstr(bias(2700, 0), "too much"));
	assert_null(bias(0, 0));
	assert_non_null(strstr(bias(1000, 1000), "too little"));
}

TEST(a_budget_leaves_ticks_out_evenly)
{
	struct stop_budget budget = { 0 };
	int64_t paused = 0;
	for (int64_t now = MS, last = 0; now <= 10 * SECOND; now += MS) {
		if (!stop_budget_grants(&budget, now, MS, 20, 1))
			continue;
		assert_true(now - last <= 20 * MS);
		int64_t pause = now > 5 * SECOND && last <= 5 * SECOND ? 20 * MS : 200 * US;
		stop_budget_pay(&budget, pause);
		paused += pause;
		last = now;
	}
	assert_in_range(paused, 490 * MS, 502 * MS);
}

// The share of ticks that are granted, and of the time that pauses take, if one grant in @of pays.
static void spend(unsigned of, double *granted, double *paused)
{
	struct stop_budget budget = { 0 };
	unsigned grants = 0;
	for (int64_t now = MS; now <= 10 * SECOND; now += MS) {
		if (stop_budget_grants(&budget, now, MS, 20, 1) && ++grants % of == 0)
			stop_budget_pay(&budget, 200 * US);
	}
	*granted = grants / 10000.0;
	*paused = *granted * 0.2 / of;
}

TEST(ticks_that_find_the_thread_blocked_cost_nothing)
{
	double granted, paused;
	spend(5, &granted, &paused);
	assert_true(granted > 0.99);
	spend(2, &granted, &paused);
	assert_true(paused > 0.045 && paused < 0.051);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_thread_that_ran_at_the_tick_gives_a_sample),
		cmocka_unit_test(a_thread_that_blocks_or_wakes_during_a_stop_gives_no_sample),
		cmocka_unit_test(
			a_thread_that_has_started_on_another_cpu_since_the_tick_gives_no_sample),
		cmocka_unit_test(frequent_calls_make_us_join_and_rare_ones_do_not),
		cmocka_unit_test(a_bias_is_reported_only_beyond_noise),
		cmocka_unit_test(a_budget_leaves_ticks_out_evenly),
		cmocka_unit_test(ticks_that_find_the_thread_blocked_cost_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
