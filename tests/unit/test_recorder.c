#include "resolve/base/containers.h"
#include "tests/unit/replay.h"
#include "tests/unit/unit.h"

#define US MICROSECOND
#define MS MILLISECOND
#define CHILD 200

static void at(struct replay *replay, int64_t time, pid_t tid, enum act act, const char *text)
{
	replay_add(replay, (struct step){ time, tid, act, text, FIRST_PID });
}

// Samples in the middle of each 10 ms from @start to @end.
static void work(struct replay *replay, int64_t start, int64_t end, pid_t tid, const char *function)
{
	for (int64_t time = start + 5 * MS; time < end; time += 10 * MS)
		at(replay, time, tid, ACT_SAMPLE, function);
}

static size_t count_living(const struct replay *replay)
{
	size_t count = 0;
	vec_each(thread, replay->threads)
		count += thread->state != 'X';
	return count;
}

TEST(work_and_waits_add_up_to_the_time_that_passed)
{
	struct replay replay = { 0 };
	at(&replay, 100 * MS, FIRST_PID, ACT_RUN, NULL);
	work(&replay, 100 * MS, 400 * MS, FIRST_PID, "compute");
	at(&replay, 400 * MS, FIRST_PID, ACT_BLOCK, "read");
	replay_run(&replay, SECOND);
	assert_int_equal(replay_time(&replay, NULL, "idle"), 100 * MS);
	assert_int_equal(replay_time(&replay, NULL, "compute"), 300 * MS);
	assert_int_equal(replay_time(&replay, NULL, "read"), 600 * MS);
	assert_int_equal(replay_time(&replay, NULL, NULL), SECOND);
	assert_null(replay.stats.approximate);
	assert_null(replay.stats.biased);
	replay_release(&replay);
}

static void end_a_crowd(bool perf_refused)
{
	struct replay replay = { .perf_refused = perf_refused };
	for (pid_t tid = CHILD; tid < CHILD + 1500; tid++) {
		at(&replay, 10 * MS, tid, ACT_THREAD, NULL);
		at(&replay, 10 * MS, tid, ACT_RUN, NULL);
		at(&replay, 10 * MS, tid, ACT_BLOCK, "park");
	}
	for (pid_t tid = CHILD; tid < CHILD + 1500; tid++)
		at(&replay, 400 * MS, tid, ACT_EXIT, NULL);
	replay_run(&replay, SECOND);
	assert_int_equal(arrlen(replay.threads), 1501);
	assert_int_equal(count_living(&replay), 1);
	replay_release(&replay);
}

TEST(every_exit_is_reported)
{
	end_a_crowd(false);
	end_a_crowd(true);
}

TEST(a_thread_that_is_slow_to_exit_does_not_come_back)
{
	struct replay replay = { 0 };
	at(&replay, 0, CHILD, ACT_THREAD, NULL);
	at(&replay, 0, CHILD, ACT_RUN, NULL);
	at(&replay, 100 * MS, CHILD, ACT_LINGER, NULL);
	replay_run(&replay, SECOND);
	assert_int_equal(arrlen(replay.threads), 2);
	assert_int_equal(replay_time(&replay, NULL, NULL), SECOND + 100 * MS);
	replay_release(&replay);
}

TEST(a_thread_that_no_longer_matches_is_reported_as_ended)
{
	struct replay replay = { .settings.thread_pattern = "first" };
	at(&replay, 300 * MS, FIRST_PID, ACT_RENAME, "other");
	replay_run(&replay, SECOND);
	assert_int_equal(replay_time(&replay, "first", "idle"), 300 * MS);
	assert_int_equal(count_living(&replay), 0);
	replay_release(&replay);
}

TEST(without_perf_a_thread_matches_within_a_tick_of_getting_its_name)
{
	static const enum act acts[] = { ACT_EXEC, ACT_RENAME };
	for (size_t i = 0; i < ARRAY_SIZE(acts); i++) {
		struct replay replay = { .settings.thread_pattern = "second",
					 .perf_refused = true };
		at(&replay, 110 * MS, FIRST_PID, acts[i], "second");
		replay_run(&replay, 500 * MS);
		assert_in_range(replay_time(&replay, NULL, NULL), 375 * MS, 390 * MS);
		replay_release(&replay);
	}
}

TEST(time_before_an_exec_stays_with_the_old_program)
{
	struct replay replay = { 0 };
	at(&replay, 0, FIRST_PID, ACT_RUN, NULL);
	work(&replay, 0, 200 * MS, FIRST_PID, "before");
	// Both are over by the time that the first record is read.
	at(&replay, 200 * MS, FIRST_PID, ACT_EXEC, "second");
	at(&replay, 200 * MS + 1000, FIRST_PID, ACT_EXEC, "third");
	work(&replay, 200 * MS, 500 * MS, FIRST_PID, "after");
	replay_run(&replay, 500 * MS);
	assert_int_equal(replay_time(&replay, "first", "before"), 200 * MS);
	assert_int_equal(replay_time(&replay, "second", NULL), 1000);
	assert_int_equal(replay_time(&replay, "third", "after"), 300 * MS - 1000);
	assert_int_not_equal(replay.threads[0].process, arrlast(replay.threads).process);
	assert_int_equal(count_living(&replay), 1);
	assert_int_equal(replay.stats.processes, 1);
	replay_release(&replay);
}

static void exec_unannounced(bool perf_refused)
{
	struct replay replay = { .perf_refused = perf_refused };
	at(&replay, 400 * MS, FIRST_PID, ACT_OVERFLOW, NULL);
	at(&replay, 400 * MS, FIRST_PID, ACT_RUN, NULL);
	at(&replay, 400 * MS, FIRST_PID, ACT_EXEC, "second");
	at(&replay, 400 * MS, FIRST_PID, ACT_BLOCK, "read");
	at(&replay, 400 * MS, FIRST_PID, ACT_RECOVER, NULL);
	replay_run(&replay, SECOND);
	assert_near(replay_time(&replay, "first", NULL), 400 * MS, 30 * MS);
	assert_near(replay_time(&replay, "second", "read"), 600 * MS, 30 * MS);
	assert_int_equal(replay_time(&replay, "second", "idle"), 0);
	assert_int_equal(replay_time(&replay, "first", "read"), 0);
	replay_release(&replay);
}

TEST(an_exec_that_perf_did_not_report_is_noticed)
{
	exec_unannounced(false);
	exec_unannounced(true);
}

TEST(a_reused_pid_is_another_process)
{
	struct replay replay = { .settings.children = true };
	for (int64_t start = 0; start < 60 * MS; start += 30 * MS) {
		at(&replay, start, CHILD, ACT_PROCESS, NULL);
		at(&replay, start, CHILD, ACT_RUN, NULL);
		work(&replay, start, start + 30 * MS, CHILD, "job");
		at(&replay, start + 30 * MS, CHILD, ACT_EXIT, NULL);
	}
	replay_run(&replay, 200 * MS);
	assert_int_equal(arrlen(replay.threads), 3);
	assert_int_equal(replay.threads[1].pid, replay.threads[2].pid);
	assert_int_not_equal(replay.threads[1].process, replay.threads[2].process);
	assert_int_equal(replay.stats.processes, 3);
	assert_int_equal(replay_time(&replay, NULL, "job"), 60 * MS);
	replay_release(&replay);
}

TEST(lost_records_are_labelled_and_a_lost_exit_is_found)
{
	struct replay replay = { 0 };
	at(&replay, 0, CHILD, ACT_THREAD, NULL);
	at(&replay, 0, FIRST_PID, ACT_RUN, NULL);
	work(&replay, 0, 100 * MS, FIRST_PID, "compute");
	at(&replay, 100 * MS, FIRST_PID, ACT_OVERFLOW, NULL);
	at(&replay, 110 * MS, CHILD, ACT_EXIT, NULL);
	at(&replay, 120 * MS, FIRST_PID, ACT_RECOVER, NULL);
	work(&replay, 120 * MS, 500 * MS, FIRST_PID, "compute");
	replay_run(&replay, 500 * MS);
	assert_near(replay_time(&replay, NULL, "compute"), 480 * MS, 5 * MS);
	assert_true(replay_time(&replay, NULL, "[lost records]") >= 20 * MS);
	assert_int_equal(count_living(&replay), 1);
	replay_release(&replay);
}

// One thread sleeps throughout. The other works in a new function each minute, and waits between.
TEST(epochs_start_afresh_and_lose_no_time)
{
	enum {
		MINUTES = 25
	};
	const int64_t minute = 60 * SECOND;
	struct replay replay = { 0 };
	struct strings names = { 0 };
	at(&replay, 0, CHILD, ACT_THREAD, NULL);
	for (int i = 0; i < MINUTES; i++) {
		at(&replay, i * minute, CHILD, ACT_RUN, NULL);
		work(&replay, i * minute, i * minute + SECOND, CHILD,
		     strings_format(&names, "work%d", i));
		at(&replay, i * minute + SECOND, CHILD, ACT_BLOCK, "read");
	}
	replay_run(&replay, MINUTES * minute);
	assert_int_equal(replay.epochs, 3);
	assert_in_range(replay.most_stacks, 10, MINUTES - 1);
	for (int i = 0; i < MINUTES; i++)
		assert_near(replay_time(&replay, NULL, strings_format(&names, "work%d", i)), SECOND,
			    5 * MS);
	assert_int_equal(replay_time(&replay, NULL, "read"), MINUTES * (minute - SECOND));
	assert_int_equal(replay_time(&replay, NULL, "idle"), MINUTES * minute);
	assert_int_equal(replay_time(&replay, NULL, NULL), MINUTES * minute * 2);
	replay_release(&replay);
	strings_release(&names);
}

// A file whose time goes back cannot be loaded. Some of these periods end just before a batch.
TEST(no_batch_ends_after_its_period)
{
	for (int64_t every = 199 * MS; every <= 200 * MS; every += 10 * US) {
		struct replay replay = { .settings.every = every };
		replay_run(&replay, SECOND);
		vec_each(end, replay.ends)
			assert_in_range(*end, 1, every);
		assert_int_equal(replay_time(&replay, NULL, NULL), SECOND);
		replay_release(&replay);
	}
}

// Independent samples would be 50 ms off in each second. Ticks that only drift are twice that.
TEST(without_perf_a_loop_at_the_sampling_period_is_no_noisier_than_any_other)
{
	enum {
		SECONDS = 60
	};
	struct replay replay = { .perf_refused = true };
	for (int64_t half = 0; half * 5 * MS < SECONDS * SECOND; half++) {
		at(&replay, half * 5 * MS, FIRST_PID, ACT_RUN, NULL);
		at(&replay, half * 5 * MS, FIRST_PID, ACT_BLOCK, half % 2 ? "read" : "sleep");
	}
	replay_run(&replay, SECONDS * SECOND);
	int64_t squares = 0;
	for (int64_t start = 0; start < SECONDS * SECOND; start += SECOND) {
		struct span second = { start, start + SECOND };
		int64_t error = replay_time_within(&replay, "read", second) / MS - 500;
		squares += error * error;
	}
	assert_in_range(squares / SECONDS, 0, 70 * 70);
	replay_release(&replay);
}

TEST(time_goes_to_the_nearer_sample)
{
	struct replay replay = { 0 };
	at(&replay, 0, FIRST_PID, ACT_RUN, NULL);
	work(&replay, 0, 30 * MS, FIRST_PID, "setup");
	work(&replay, 30 * MS, 100 * MS, FIRST_PID, "finish");
	replay_run(&replay, 100 * MS);
	assert_int_equal(replay_time(&replay, NULL, "setup"), 30 * MS);
	assert_int_equal(replay_time(&replay, NULL, "finish"), 70 * MS);
	replay_release(&replay);
}

// Rounds of 10 ms of work and 30 ms on the run queue. Every @stride-th switch is sampled.
static void take_turns(struct replay *replay, int stride)
{
	for (int64_t round = 0; round < 25; round++) {
		int64_t start = round * 40 * MS;
		at(replay, start, FIRST_PID, ACT_RUN, NULL);
		work(replay, start, start + 10 * MS, FIRST_PID, "compute");
		if (stride && round % stride == 0)
			at(replay, start + 10 * MS, FIRST_PID, ACT_LEAVE, "yield");
		at(replay, start + 10 * MS, FIRST_PID, ACT_PREEMPT, NULL);
	}
	replay_run(replay, SECOND);
	assert_int_equal(replay_time(replay, NULL, "compute"), 250 * MS);
}

TEST(a_preemption_goes_under_the_stack_that_left_the_cpu_or_alone)
{
	struct replay seen = { 0 };
	take_turns(&seen, 3);
	// A preemption that was not sampled, and that a batch cuts in two, has its first part
	// alone.
	assert_near(replay_time(&seen, NULL, "yield;[waiting for a CPU]"), 720 * MS, 30 * MS);
	assert_int_equal(replay_time(&seen, NULL, "compute;[waiting for a CPU]"), 0);
	replay_release(&seen);
	struct replay unseen = { .kernel_hidden = true };
	take_turns(&unseen, 0);
	assert_int_equal(replay_time(&unseen, NULL, "[waiting for a CPU]"), 750 * MS);
	assert_null(unseen.stats.biased);
	replay_release(&unseen);
}

TEST(the_wait_for_a_first_cpu_has_no_stack)
{
	struct replay replay = { 0 };
	at(&replay, 0, CHILD, ACT_THREAD, NULL);
	at(&replay, 5 * MS, CHILD, ACT_RUN, NULL);
	at(&replay, 10 * MS, CHILD, ACT_LEAVE, "compute");
	at(&replay, 10 * MS, CHILD, ACT_PREEMPT, NULL);
	at(&replay, 15 * MS, CHILD, ACT_RUN, NULL);
	at(&replay, 16 * MS, CHILD, ACT_EXIT, NULL);
	replay_run(&replay, 50 * MS);
	assert_int_equal(replay_time(&replay, NULL, "[waiting for a CPU]"), 5 * MS);
	assert_int_equal(replay_time(&replay, NULL, "compute;[waiting for a CPU]"), 5 * MS);
	replay_release(&replay);
}

TEST(the_delay_after_a_wake_up_is_a_wait_for_a_cpu)
{
	struct replay replay = { 0 };
	for (int64_t start = 0; start < SECOND; start += 100 * MS) {
		at(&replay, start, FIRST_PID, ACT_RUN, NULL);
		work(&replay, start, start + 10 * MS, FIRST_PID, "compute");
		at(&replay, start + 10 * MS, FIRST_PID, ACT_BLOCK, "read");
		at(&replay, start + 60 * MS, FIRST_PID, ACT_WAKE, NULL);
	}
	at(&replay, SECOND, FIRST_PID, ACT_RUN, NULL);
	replay_run(&replay, SECOND);
	assert_near(replay_time(&replay, NULL, "read;[waiting for a CPU]"), 400 * MS, MS);
	assert_near(replay_time(&replay, NULL, "read"), 500 * MS, MS);
	assert_int_equal(replay_time(&replay, NULL, NULL), SECOND);
	replay_release(&replay);
}

// Of two waits in turn, only the longer is ever late. Returns how much it is in all.
static int64_t delay_some_waits(struct replay *replay, int64_t end)
{
	int64_t delayed = 0;
	for (int64_t now = 0, round = 0; now < end; round++) {
		at(replay, now, FIRST_PID, ACT_RUN, NULL);
		at(replay, now += 10 * US, FIRST_PID, ACT_BLOCK, "read");
		at(replay, now += 200 * US, FIRST_PID, ACT_RUN, NULL);
		at(replay, now += 10 * US, FIRST_PID, ACT_BLOCK, "sleep");
		at(replay, now += 700 * US, FIRST_PID, ACT_WAKE, NULL);
		int64_t delay = round % 8 ? 0 : 4 * MS;
		now += delay;
		delayed += delay;
	}
	return delayed;
}

TEST(a_wait_that_is_never_late_loses_no_time_to_the_delays_of_another)
{
	struct replay replay = { .settings.period = MS };
	int64_t delayed = delay_some_waits(&replay, 2 * SECOND);
	int64_t end = arrlast(replay.script).time;
	replay_run(&replay, end);
	assert_near(replay_time(&replay, NULL, "read"), (end - delayed) * 200 / 920, end / 100);
	assert_near(replay_time(&replay, NULL, "sleep"), (end - delayed) * 700 / 920, end / 50);
	assert_in_range(replay_time(&replay, NULL, "read;[waiting for a CPU]"), 0, end / 100);
	replay_release(&replay);
}

TEST(a_delay_that_outlasts_a_batch_is_not_left_in_the_wait)
{
	struct replay replay = { 0 };
	for (int64_t start = 0; start < 3 * SECOND; start += SECOND) {
		at(&replay, start, FIRST_PID, ACT_RUN, NULL);
		at(&replay, start + MS, FIRST_PID, ACT_BLOCK, "read");
		at(&replay, start + 100 * MS, FIRST_PID, ACT_WAKE, NULL);
	}
	at(&replay, 3 * SECOND, FIRST_PID, ACT_RUN, NULL);
	replay_run(&replay, 3 * SECOND);
	assert_near(replay_time(&replay, NULL, "read;[waiting for a CPU]"), 2700 * MS, MS);
	replay_release(&replay);
}

// No peek hits the waits, since the thread is woken at once. The last delay is still going on.
TEST(a_starved_thread_waits_for_a_cpu_even_if_its_waits_are_never_seen)
{
	struct replay replay = { 0 };
	for (int64_t start = 0, round = 1; start < 3 * SECOND; start += round++ * 20 * MS) {
		at(&replay, start, FIRST_PID, ACT_RUN, NULL);
		at(&replay, start + 1000, FIRST_PID, ACT_SAMPLE, "compute");
		at(&replay, start + 2000, FIRST_PID, ACT_BLOCK, "sleep");
		at(&replay, start + 3000, FIRST_PID, ACT_WAKE, NULL);
	}
	replay_run(&replay, 3 * SECOND);
	assert_near(replay_time(&replay, NULL, "[waiting for a CPU]"), 3 * SECOND, 30 * MS);
	assert_null(replay.stats.biased);
	replay_release(&replay);
}

// One second on a CPU, of which the last @hidden is without samples.
static void assert_bias(int64_t hidden, const char *reason)
{
	struct replay replay = { .kernel_hidden = true };
	at(&replay, 0, FIRST_PID, ACT_RUN, NULL);
	work(&replay, 0, SECOND - hidden, FIRST_PID, "compute");
	replay_run(&replay, SECOND);
	if (reason)
		assert_non_null(strstr(replay.stats.biased, reason));
	else
		assert_null(replay.stats.biased);
	replay_release(&replay);
}

TEST(hidden_kernel_time_is_announced_past_3_points)
{
	assert_bias(20 * MS, NULL);
	assert_bias(200 * MS, "run as root");
}

TEST(threads_that_end_before_any_sample_are_announced)
{
	struct replay replay = { 0 };
	for (int64_t start = 0; start < SECOND; start += MS) {
		at(&replay, start, CHILD, ACT_THREAD, NULL);
		at(&replay, start, CHILD, ACT_RUN, NULL);
		at(&replay, start + MS / 2, CHILD, ACT_EXIT, NULL);
	}
	replay_run(&replay, SECOND);
	assert_int_equal(replay_time(&replay, NULL, "[running, not sampled]"), 500 * MS);
	assert_non_null(strstr(replay.stats.biased, "raise -F"));
	replay_release(&replay);
}

TEST(a_wait_that_peeks_often_miss_does_not_go_to_a_longer_one)
{
	struct replay replay = { 0 };
	for (int64_t time = 0; time < 25 * SECOND; time += 12500 * MICROSECOND) {
		at(&replay, time, FIRST_PID, ACT_RUN, NULL);
		at(&replay, time + 200 * MICROSECOND, FIRST_PID, ACT_BLOCK, "long");
		at(&replay, time + 8000 * MICROSECOND, FIRST_PID, ACT_RUN, NULL);
		at(&replay, time + 8200 * MICROSECOND, FIRST_PID, ACT_BLOCK, "short");
	}
	replay_run(&replay, 25 * SECOND);
	assert_near(replay_time(&replay, NULL, "long"), 7800 * MICROSECOND * 2000, 100 * MS);
	assert_near(replay_time(&replay, NULL, "short"), 4300 * MICROSECOND * 2000, 100 * MS);
	replay_release(&replay);
}

// For one second, the thread blocks for the second half of each @round.
static const char *bias_of_waits(int64_t round, struct replay *replay)
{
	for (int64_t time = 0; time < SECOND; time += round) {
		at(replay, time, FIRST_PID, ACT_RUN, NULL);
		if (time % (20 * MS) == 10 * MS)
			at(replay, time, FIRST_PID, ACT_SAMPLE, "compute");
		at(replay, time + round / 2, FIRST_PID, ACT_BLOCK, "sleep");
	}
	replay_run(replay, SECOND);
	return replay->stats.biased;
}

TEST(very_frequent_waits_are_announced)
{
	struct replay calm = { 0 }, hectic = { 0 };
	assert_null(bias_of_waits(200 * MICROSECOND, &calm));
	assert_non_null(strstr(bias_of_waits(40 * MICROSECOND, &hectic) ?: "", "wait so often"));
	replay_release(&calm);
	replay_release(&hectic);
}

// The thread yields for 10 us in every 20, which is 50,000 switches a second.
TEST(without_switch_records_a_wait_for_a_cpu_is_still_not_work)
{
	struct replay replay = { 0 };
	for (int64_t time = 0; time < SECOND; time += 20 * MICROSECOND) {
		at(&replay, time, FIRST_PID, ACT_RUN, NULL);
		if (time % (20 * MS) == 10 * MS)
			at(&replay, time, FIRST_PID, ACT_SAMPLE, "compute");
		at(&replay, time + 10 * MICROSECOND, FIRST_PID, ACT_PREEMPT, NULL);
	}
	replay_run(&replay, SECOND);
	assert_near(replay_time(&replay, NULL, "compute"), 500 * MS, 10 * MS);
	assert_near(replay_time(&replay, NULL, "[waiting for a CPU]"), 500 * MS, 10 * MS);
	assert_null(replay.stats.biased);
	assert_null(replay.stats.approximate);
	replay_release(&replay);
}

// A child switches 50,000 times a second until @calm_at. The first process wakes every 100 ms, and
// once waits for a lock, for a time that no poll could tell exactly.
static struct replay replay_storm(int64_t calm_at, struct span lock)
{
	struct replay replay = { .settings = { .children = true, .with_waits = true } };
	replay_add(&replay, (struct step){ 0, FIRST_PID + 1, ACT_PROCESS, .other = FIRST_PID });
	for (int64_t time = 0; time < 3 * SECOND; time += 20 * MICROSECOND) {
		bool wakes = time % (100 * MS) == 0 || time == lock.end;
		if (wakes || time == lock.start - 20 * MICROSECOND)
			at(&replay, time, FIRST_PID, ACT_RUN, NULL);
		if (time % (100 * MS) == MS || time == lock.end + MS || time == lock.start)
			at(&replay, time, FIRST_PID, ACT_BLOCK,
			   time == lock.start ? "lock" : "idle");
		if (time >= calm_at)
			continue;
		at(&replay, time, FIRST_PID + 1, ACT_RUN, NULL);
		at(&replay, time + 10 * MICROSECOND, FIRST_PID + 1, ACT_BLOCK, "idle");
	}
	replay_run(&replay, 3 * SECOND);
	return replay;
}

TEST(one_process_takes_the_switch_records_from_no_other)
{
	struct span lock = { 1512 * MS + 300 * MICROSECOND, 1563 * MS + 700 * MICROSECOND };
	struct replay replay = replay_storm(NEVER, lock);
	assert_false(replay.has_switches);
	assert_int_equal(arrlen(replay.stalls), 1);
	assert_true(span_equal(replay.stalls[0].stall.span, lock));
	replay_release(&replay);
}

TEST(switch_records_come_back_after_a_storm)
{
	struct replay replay = replay_storm(SECOND, (struct span){ 2512 * MS, 2563 * MS });
	assert_true(replay.has_switches);
	assert_near(replay_time(&replay, NULL, NULL), 6 * SECOND, 20 * MS);
	replay_release(&replay);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(work_and_waits_add_up_to_the_time_that_passed),
		cmocka_unit_test(every_exit_is_reported),
		cmocka_unit_test(a_thread_that_is_slow_to_exit_does_not_come_back),
		cmocka_unit_test(a_thread_that_no_longer_matches_is_reported_as_ended),
		cmocka_unit_test(without_perf_a_thread_matches_within_a_tick_of_getting_its_name),
		cmocka_unit_test(time_before_an_exec_stays_with_the_old_program),
		cmocka_unit_test(an_exec_that_perf_did_not_report_is_noticed),
		cmocka_unit_test(a_reused_pid_is_another_process),
		cmocka_unit_test(lost_records_are_labelled_and_a_lost_exit_is_found),
		cmocka_unit_test(epochs_start_afresh_and_lose_no_time),
		cmocka_unit_test(no_batch_ends_after_its_period),
		cmocka_unit_test(
			without_perf_a_loop_at_the_sampling_period_is_no_noisier_than_any_other),
		cmocka_unit_test(time_goes_to_the_nearer_sample),
		cmocka_unit_test(a_preemption_goes_under_the_stack_that_left_the_cpu_or_alone),
		cmocka_unit_test(the_delay_after_a_wake_up_is_a_wait_for_a_cpu),
		cmocka_unit_test(a_starved_thread_waits_for_a_cpu_even_if_its_waits_are_never_seen),
		cmocka_unit_test(a_wait_that_is_never_late_loses_no_time_to_the_delays_of_another),
		cmocka_unit_test(a_delay_that_outlasts_a_batch_is_not_left_in_the_wait),
		cmocka_unit_test(the_wait_for_a_first_cpu_has_no_stack),
		cmocka_unit_test(hidden_kernel_time_is_announced_past_3_points),
		cmocka_unit_test(threads_that_end_before_any_sample_are_announced),
		cmocka_unit_test(a_wait_that_peeks_often_miss_does_not_go_to_a_longer_one),
		cmocka_unit_test(very_frequent_waits_are_announced),
		cmocka_unit_test(without_switch_records_a_wait_for_a_cpu_is_still_not_work),
		cmocka_unit_test(one_process_takes_the_switch_records_from_no_other),
		cmocka_unit_test(switch_records_come_back_after_a_storm),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
