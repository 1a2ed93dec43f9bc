// The times of charges, and stalls, on a made-up machine whose script is the truth.
#include "resolve/base/containers.h"
#include "sampler/record/stall_switches.h"
#include "tests/unit/replay.h"
#include "tests/unit/unit.h"

#define US MICROSECOND
#define MS MILLISECOND
#define PERIOD (10 * MS)
#define HOLDER 200
#define OTHER_HOLDER 201

// A script for the first thread, which is written from start to end.
struct scene {
	struct replay replay;
	int64_t now;
	int64_t cpu; // Since its last sample.
	int64_t slack; // Of a stall's length.
};

static void other_acts(struct scene *scene, pid_t tid, enum act act, const char *text)
{
	replay_add(&scene->replay, (struct step){ scene->now, tid, act, text, FIRST_PID });
}

static void act(struct scene *scene, enum act act, const char *text)
{
	other_acts(scene, FIRST_PID, act, text);
}

static void run(struct scene *scene, int64_t length, const char *function)
{
	act(scene, ACT_RUN, NULL);
	for (; scene->cpu + length >= PERIOD; scene->cpu = 0) {
		scene->now += PERIOD - scene->cpu;
		length -= PERIOD - scene->cpu;
		act(scene, ACT_SAMPLE, function);
	}
	scene->now += length;
	scene->cpu += length;
}

// Returns its span.
static struct span pass(struct scene *scene, int64_t length)
{
	scene->now += length;
	return (struct span){ scene->now - length, scene->now };
}

static struct span block(struct scene *scene, int64_t length, const char *function)
{
	act(scene, ACT_BLOCK, function);
	return pass(scene, length);
}

// An event loop with little to do. It is left running.
static void tick(struct scene *scene, int count)
{
	for (int i = 0; i < count; i++) {
		block(scene, 1900 * US, "poll");
		run(scene, 100 * US, "handle");
	}
}

static struct scene open_scene(bool perf_refused)
{
	struct scene scene = { .replay = { .settings.with_waits = true,
					   .perf_refused = perf_refused },
			       .slack = perf_refused ? 2 * PERIOD : SPAN_GRAIN };
	for (pid_t tid = HOLDER; tid <= OTHER_HOLDER; tid++) {
		other_acts(&scene, tid, ACT_THREAD, NULL);
		other_acts(&scene, tid, ACT_RUN, NULL);
		other_acts(&scene, tid, ACT_BLOCK, "sleep");
	}
	other_acts(&scene, HOLDER, ACT_TAKE, NULL);
	pass(&scene, 100 * MS);
	run(&scene, 100 * US, "handle");
	tick(&scene, 100);
	return scene;
}

static void play(struct scene *scene, size_t stalls)
{
	replay_run(&scene->replay, scene->now);
	assert_int_equal(arrlen(scene->replay.stalls), stalls);
}

static const struct replayed_stall *assert_stall(const struct scene *scene, size_t index,
						 enum activity kind, struct span span)
{
	assert_true(index < arrlenu(scene->replay.stalls));
	const struct replayed_stall *found = &scene->replay.stalls[index];
	assert_int_equal(found->stall.kind, kind);
	assert_near(found->stall.span.start, span.start, scene->slack);
	assert_near(span_length(found->stall.span), span_length(span), scene->slack);
	return found;
}

// Each such test runs with perf, and without.
#define TEST_BOTH(name)                                                                            \
	static void name##_in(struct scene *scene);                                                \
	TEST(name)                                                                                 \
	{                                                                                          \
		for (int refused = 0; refused < 2; refused++) {                                    \
			struct scene scene = open_scene(refused);                                  \
			name##_in(&scene);                                                         \
			replay_release(&scene.replay);                                             \
		}                                                                                  \
	}                                                                                          \
	static void name##_in(struct scene *scene)

TEST_BOTH(each_long_wait_for_a_lock_is_found_at_any_phase_of_ticks_and_batches)
{
	struct span waits[100];
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		int64_t shortest = scene->replay.perf_refused ? 30 * MS : 20 * MS;
		waits[i] = block(scene, i % 10 ? shortest : 700 * MS, "lock");
		run(scene, 100 * US, "handle");
		tick(scene, 12 + (int)i % 7);
	}
	play(scene, ARRAY_SIZE(waits));
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		const struct replayed_stall *found =
			assert_stall(scene, i, ACTIVITY_LOCK, waits[i]);
		assert_string_equal(found->stack, "lock");
		assert_int_equal(found->owner, HOLDER);
		assert_int_equal(scene->replay.threads[found->stall.holder - 1].tid, HOLDER);
		assert_int_equal(span_length(found->stall.held), span_length(found->stall.span));
	}
}

TEST(a_stall_is_found_after_a_long_quiet_and_across_an_epoch)
{
	struct scene scene = open_scene(false);
	struct span waits[21];
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		block(&scene, 3 * SECOND, "poll");
		run(&scene, 100 * US, "handle");
		waits[i] =
			block(&scene, i < ARRAY_SIZE(waits) - 1 ? 20 * MS : 601 * SECOND, "lock");
		run(&scene, 100 * US, "handle");
	}
	tick(&scene, 1);
	play(&scene, ARRAY_SIZE(waits));
	assert_int_equal(scene.replay.epochs, 2);
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		assert_string_equal(assert_stall(&scene, i, ACTIVITY_LOCK, waits[i])->stack,
				    "lock");
	replay_release(&scene.replay);
}

TEST_BOTH(short_waits_for_one_lock_and_long_idle_ones_are_no_stalls)
{
	for (int i = 0; i < 500; i++) {
		block(scene, i % 50 ? 2 * MS : 300 * MS, i % 50 ? "lock" : "poll");
		run(scene, 20 * US, "handle");
	}
	replay_run(&scene->replay, scene->now);
	// Without perf, a wait that is seen once may seem as long as a tick.
	vec_each(found, scene->replay.stalls)
		assert_true(scene->replay.perf_refused &&
			    span_length(found->stall.span) < 2 * PERIOD);
}

TEST_BOTH(the_holder_is_the_one_that_kept_the_lock_longest)
{
	struct span wait = block(scene, 50 * MS, "lock");
	other_acts(scene, OTHER_HOLDER, ACT_TAKE, NULL);
	struct span held = pass(scene, 400 * MS);
	wait.end = held.end;
	run(scene, 100 * US, "handle");
	tick(scene, 20);
	play(scene, 1);
	const struct replayed_stall *found = assert_stall(scene, 0, ACTIVITY_LOCK, wait);
	assert_int_equal(found->owner, OTHER_HOLDER);
	assert_near(found->stall.held.start, held.start, 2 * PERIOD);
}

TEST_BOTH(a_lock_whose_holder_awaits_work_is_idle_waiting)
{
	other_acts(scene, HOLDER, ACT_RUN, NULL);
	other_acts(scene, HOLDER, ACT_BLOCK, "accept");
	block(scene, 400 * MS, "lock");
	run(scene, 100 * US, "handle");
	tick(scene, 20);
	play(scene, 0);
}

TEST_BOTH(a_stall_may_be_open_at_the_end)
{
	struct span wait = block(scene, 600 * MS, "fsync");
	play(scene, 1);
	assert_true(assert_stall(scene, 0, ACTIVITY_DISK, wait)->stall.is_open);
}

TEST_BOTH(the_sleeps_of_one_fsync_are_one_stall_and_those_of_many_are_none)
{
	act(scene, ACT_WRITE, NULL);
	struct span call = { scene->now, scene->now + 200 * MS };
	while (scene->now < call.end) {
		block(scene, 1900 * US, "fsync");
		run(scene, 100 * US, "fsync");
	}
	tick(scene, 20);
	for (int i = 0; i < 100; i++) {
		act(scene, ACT_WRITE, NULL);
		block(scene, 1900 * US, "fsync");
		run(scene, 100 * US, "handle");
	}
	tick(scene, 20);
	replay_run(&scene->replay, scene->now);
	scene->slack = 2 * PERIOD; // Only peeks show its first sleep and its last.
	assert_stall(scene, 0, ACTIVITY_DISK, call);
	for (size_t i = 1; i < arrlenu(scene->replay.stalls); i++)
		assert_true(scene->replay.perf_refused &&
			    span_length(scene->replay.stalls[i].stall.span) < 2 * PERIOD);
}

TEST_BOTH(a_wait_for_a_cpu_is_a_stall_after_a_preemption_or_a_wake_up)
{
	act(scene, ACT_PREEMPT, NULL);
	struct span preempted = pass(scene, 40 * MS);
	run(scene, 100 * US, "handle");
	tick(scene, 20);
	block(scene, 300 * MS, "poll");
	act(scene, ACT_WAKE, NULL);
	struct span woken = pass(scene, 40 * MS);
	run(scene, 100 * US, "handle");
	tick(scene, 20);
	play(scene, 2);
	assert_stall(scene, 0, ACTIVITY_QUEUED, preempted);
	const struct replayed_stall *found = assert_stall(scene, 1, ACTIVITY_QUEUED, woken);
	assert_string_equal(found->stack, "poll;[waiting for a CPU]");
}

TEST(a_wake_up_just_after_the_records_were_read_keeps_its_delay)
{
	struct accounting accounting = { .stacks =
						 &(struct stacks){ .catalog = catalog_create() } };
	struct stall_watching watching = { .log.shortest = 10 * MS, .accounting = &accounting };
	struct stall_watch watch;
	stall_watch_open(&watch, &watching, 1, MS, true);
	stall_switches_switch(&watch, 2 * MS, PHASE_RUNNING);
	stall_switches_read(&watch, 3 * MS, &(struct schedstat){ .ready = 0 });
	stall_switches_switch(&watch, 4 * MS, PHASE_BLOCKED);
	stall_switches_read(&watch, 31 * MS, &(struct schedstat){ .ready = 20 * MS });
	stall_switches_switch(&watch, 30 * MS, PHASE_RUNNING);
	struct span delay =
		stall_switches_read(&watch, 40 * MS, &(struct schedstat){ .ready = 20 * MS });
	assert_int_equal(delay.start, 10 * MS);
	assert_int_equal(arrlen(watching.log.stalls), 1);
	arrfree(watching.log.stalls);
	stacks_release(accounting.stacks);
	catalog_destroy(accounting.stacks->catalog);
}

TEST(short_delays_do_not_add_up_to_a_stall)
{
	struct scene scene = open_scene(false);
	for (int i = 0; i < 500; i++) {
		block(&scene, i % 50 ? 100 * US : 100 * MS, "poll");
		act(&scene, ACT_WAKE, NULL);
		pass(&scene, 3 * MS);
		run(&scene, 100 * US, "handle");
	}
	play(&scene, 0);
	replay_release(&scene.replay);
}

TEST(a_holder_has_let_go_once_the_waiter_is_woken)
{
	struct scene scene = open_scene(false);
	struct span held = block(&scene, 100 * MS, "lock");
	act(&scene, ACT_WAKE, NULL);
	struct span wait = span_union(held, pass(&scene, 60 * MS));
	run(&scene, 100 * US, "handle");
	tick(&scene, 20);
	play(&scene, 1);
	assert_int_equal(assert_stall(&scene, 0, ACTIVITY_LOCK, wait)->stall.held.end, held.end);
	replay_release(&scene.replay);
}

TEST_BOTH(a_wait_for_the_gil_lasts_through_its_timeouts)
{
	int64_t start = scene->now;
	for (int i = 0; i < 20; i++) {
		block(scene, 5080 * US, "gil");
		run(scene, 20 * US, "gil");
	}
	int64_t end = block(scene, 2 * MS, "gil").end;
	run(scene, 100 * US, "handle");
	tick(scene, 20);
	play(scene, 1);
	assert_int_equal(assert_stall(scene, 0, ACTIVITY_LOCK, (struct span){ start, end })->owner,
			 HOLDER);
}

TEST_BOTH(a_thread_that_gets_the_gil_at_each_timeout_is_not_stalled)
{
	for (int i = 0; i < 100; i++) {
		block(scene, 5080 * US, "gil");
		act(scene, ACT_TAKE, NULL);
		run(scene, 20 * US, "handle");
		other_acts(scene, HOLDER, ACT_TAKE, NULL);
	}
	tick(scene, 20);
	replay_run(&scene->replay, scene->now);
	vec_each(found, scene->replay.stalls)
		assert_in_range(span_length(found->stall.span), 0, 2 * PERIOD);
}

// Some of these are seen only once, and their other sleeps look like timeouts.
TEST(a_short_convoy_is_no_stall_wherever_the_peeks_fall)
{
	struct scene scene = open_scene(false);
	for (int convoy = 0; convoy < 200; convoy++) {
		for (int turn = 0; turn < 3; turn++) {
			block(&scene, 5080 * US, "gil");
			act(&scene, ACT_TAKE, NULL);
			run(&scene, 20 * US, "handle");
			other_acts(&scene, HOLDER, ACT_TAKE, NULL);
		}
		tick(&scene, 30);
	}
	play(&scene, 0);
	replay_release(&scene.replay);
}

static void find_gil_waits(int timeouts, int64_t time_awake, int64_t read_time)
{
	struct scene scene = open_scene(false);
	scene.replay.settings.sought_stalls = 20 * MS;
	scene.replay.has_gil = true;
	scene.replay.gil_read_time = read_time;
	struct span waits[1000];
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		waits[i].start = scene.now;
		for (int timeout = 0; timeout < timeouts; timeout++) {
			waits[i].end = block(&scene, 5080 * US, "gil").end;
			run(&scene, time_awake, "gil");
		}
		act(&scene, ACT_TAKE, NULL);
		other_acts(&scene, HOLDER, ACT_TAKE, NULL);
		run(&scene, 100 * US, "handle");
		block(&scene, MS, "poll");
		run(&scene, 100 * US, "handle");
		tick(&scene, 30);
	}
	play(&scene, ARRAY_SIZE(waits));
	// The sleep after the last timeout may be taken for one more.
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		assert_in_range(span_length(scene.replay.stalls[i].stall.span),
				span_length(waits[i]) - SPAN_GRAIN, span_length(waits[i]) + 2 * MS);
	replay_release(&scene.replay);
}

TEST(every_wait_for_the_gil_of_the_length_that_is_sought_is_found)
{
	find_gil_waits(4, 1, 0);
}

TEST(a_wait_for_the_gil_is_found_though_peeks_meet_its_timeouts)
{
	find_gil_waits(4, 100 * US, 0);
	find_gil_waits(5, 10 * US, 200 * US);
	find_gil_waits(5, 10 * US, MS);
}

TEST(without_perf_a_wait_for_the_gil_keeps_its_length_though_peeks_meet_its_timeouts)
{
	struct scene scene = open_scene(true);
	scene.replay.settings.sought_stalls = 20 * MS;
	scene.replay.has_gil = true;
	scene.replay.gil_read_time = 300 * US;
	struct span waits[500];
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		waits[i].start = scene.now;
		for (int timeout = 0; timeout < 12; timeout++) {
			waits[i].end = block(&scene, 5080 * US, "gil").end;
			run(&scene, 10 * US, "gil");
		}
		for (int idle = 0; idle < 8; idle++) {
			run(&scene, 100 * US, "handle");
			block(&scene, 10 * MS, "poll");
		}
		run(&scene, 100 * US, "handle");
	}
	play(&scene, ARRAY_SIZE(waits));
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		assert_stall(&scene, i, ACTIVITY_LOCK, waits[i]);
	replay_release(&scene.replay);
}

// The thread is off its CPU from @left to @back, and then sleeps until its first timeout.
static int64_t start_of_gil_wait(enum phase phase, int64_t left, int64_t back, int64_t stopped_at)
{
	struct accounting accounting = { .period = PERIOD };
	struct stall_watching watching = { .accounting = &accounting, .gil_interval = 5 * MS };
	struct stall_watch watch;
	watching.log.shortest = 10 * MS;
	stall_watch_open(&watch, &watching, 1, MS, true);
	stall_switches_switch(&watch, 2 * MS, PHASE_RUNNING);
	watch.stopped_at = stopped_at;
	stall_switches_switch(&watch, left, phase);
	stall_switches_switch(&watch, back, PHASE_RUNNING);
	if (watch.stopped_at) {
		stall_switches_switch(&watch, back + 10 * US, PHASE_BLOCKED);
		stall_switches_switch(&watch, back += 400 * US, PHASE_RUNNING);
	}
	stall_switches_switch(&watch, back + 10 * US, PHASE_BLOCKED);
	stall_switches_switch(&watch, left + 5080 * US, PHASE_RUNNING);
	stall_switches_switch(&watch, left + 5090 * US, PHASE_BLOCKED);
	watch.sighting = (struct wait_sighting){ .time = left + 6 * MS,
						 .stack = &(struct stack){ 0 },
						 .wait.kind = WAIT_GIL };
	stall_switches_catch_up(&watch, left + 7 * MS);
	return watch.wait.span.start;
}

TEST(a_timeout_for_the_gil_runs_on_through_a_stop_or_a_preemption)
{
	assert_int_equal(start_of_gil_wait(PHASE_BLOCKED, 10 * MS, 11 * MS, 10900 * US), 10 * MS);
	assert_int_equal(start_of_gil_wait(PHASE_BLOCKED, 10 * MS, 11 * MS, 9990 * US), 11010 * US);
	assert_int_equal(start_of_gil_wait(PHASE_PREEMPTED, 10 * MS, 11 * MS, 0), 11010 * US);
	assert_int_equal(start_of_gil_wait(PHASE_PREEMPTED, 10 * MS, 14 * MS, 0), 15090 * US);
	// Two short waits of its own are no timeout.
	assert_int_equal(start_of_gil_wait(PHASE_BLOCKED, 10 * MS, 11 * MS, 0), 15090 * US);
}

TEST(a_stop_of_a_thread_that_has_woken_by_itself_does_not_prolong_its_wait)
{
	struct accounting accounting = { .period = PERIOD };
	struct stall_watching watching = { .log.shortest = 10 * MS,
					   .accounting = &accounting,
					   .gil_interval = 5 * MS };
	struct stall_watch watch;
	stall_watch_open(&watch, &watching, 1, MS, true);
	stall_switches_switch(&watch, 2 * MS, PHASE_RUNNING);
	stall_switches_switch(&watch, 3 * MS, PHASE_BLOCKED);
	watch.sighting = (struct wait_sighting){ .time = 4 * MS,
						 .stack = &(struct stack){ 0 },
						 .wait.kind = WAIT_MUTEX };
	watch.runnable_after = 29900 * US;
	watch.stopped_at = 29950 * US;
	const int64_t switches[] = { 30000, 30010, 30100, 30200, 38000, 38100 };
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		stall_switches_switch(&watch, switches[i] * US,
				      i % 2 ? PHASE_BLOCKED : PHASE_RUNNING);
	stall_watch_close(&watch);
	assert_int_equal(arrlen(watching.log.stalls), 1);
	assert_int_equal(watching.log.stalls[0].span.end, 30 * MS);
	arrfree(watching.log.stalls);
}

TEST(a_sample_on_the_way_out_of_the_wait_does_not_end_a_stretch)
{
	struct scene scene = open_scene(false);
	block(&scene, 2 * MS, "poll");
	int64_t start = scene.now;
	scene.cpu = PERIOD - 10 * US;
	run(&scene, 20 * US, "poll");
	run(&scene, 40 * MS, "parse");
	struct span stretch = { start, scene.now };
	tick(&scene, 20);
	play(&scene, 1);
	assert_stall(&scene, 0, ACTIVITY_RUNNING, stretch);
	replay_release(&scene.replay);
}

TEST_BOTH(a_long_stretch_of_an_event_loop_is_a_stall)
{
	struct span stretches[10];
	for (size_t i = 0; i < ARRAY_SIZE(stretches); i++) {
		block(scene, 2 * MS, "poll");
		stretches[i].start = scene->now;
		run(scene, i % 2 ? 300 * MS : 40 * MS, "parse");
		stretches[i].end = scene->now;
		tick(scene, 200);
	}
	play(scene, ARRAY_SIZE(stretches));
	for (size_t i = 0; i < ARRAY_SIZE(stretches); i++)
		assert_stall(scene, i, ACTIVITY_RUNNING, stretches[i]);
}

TEST_BOTH(a_stretch_is_whole_though_it_mostly_waits_for_a_cpu)
{
	block(scene, 2 * MS, "poll");
	struct span stretch = { scene->now, scene->now + 200 * MS };
	run(scene, 4 * MS, "parse");
	while (scene->now < stretch.end) {
		act(scene, ACT_PREEMPT, NULL);
		pass(scene, 24 * MS);
		run(scene, 4 * MS, "parse");
	}
	tick(scene, 20);
	play(scene, 7 + 1);
	assert_stall(scene, 7, ACTIVITY_RUNNING, stretch);
}

TEST_BOTH(a_loop_that_takes_turns_with_its_client_is_not_stalled)
{
	for (int i = 0; i < 500; i++) {
		act(scene, ACT_PREEMPT, NULL);
		pass(scene, 100 * US);
		run(scene, 100 * US, "handle");
	}
	tick(scene, 20);
	play(scene, 0);
}

static void work_evenly(bool perf_refused, int64_t job, int64_t rest)
{
	struct scene scene = { .replay = { .settings.with_waits = true,
					   .perf_refused = perf_refused } };
	for (int i = 0; i < 60; i++) {
		run(&scene, job + i % 5 * job / 4, "job");
		block(&scene, rest, "poll");
	}
	play(&scene, 0);
	replay_release(&scene.replay);
}

TEST(long_jobs_that_are_the_rule_are_no_stalls)
{
	for (int refused = 0; refused < 2; refused++) {
		work_evenly(refused, 30 * MS, 15 * MS);
		work_evenly(refused, 15 * MS, 200 * MS);
		work_evenly(refused, 150 * MS, SECOND);
	}
}

TEST(lost_records_make_up_no_stall)
{
	struct scene scene = open_scene(false);
	block(&scene, 30 * MS, "lock");
	act(&scene, ACT_OVERFLOW, NULL);
	run(&scene, 100 * US, "handle");
	tick(&scene, 100);
	act(&scene, ACT_RECOVER, NULL);
	tick(&scene, 20);
	play(&scene, 0);
	replay_release(&scene.replay);
}

TEST_BOTH(charges_lie_where_their_time_passed)
{
	struct span waiting = block(scene, 630 * MS, "lock");
	struct span parsing = { scene->now, scene->now + 120 * MS };
	run(scene, span_length(parsing), "parse");
	tick(scene, 20);
	act(scene, ACT_PREEMPT, NULL);
	struct span queued = pass(scene, 70 * MS);
	run(scene, 100 * US, "handle");
	tick(scene, 200);
	replay_run(&scene->replay, scene->now);
	const struct replay *replay = &scene->replay;
	assert_near(replay_time_within(replay, "lock", waiting), 630 * MS, scene->slack);
	assert_near(replay_time_within(replay, "[waiting for a CPU]", queued), 70 * MS,
		    scene->slack);
	// The short waits before and after are not spread over these.
	assert_in_range(replay_time_within(replay, "poll", span_union(waiting, parsing)), 0,
			scene->slack);
	assert_in_range(replay_time_within(replay, "poll", queued), 0, scene->slack);
	if (!replay->perf_refused)
		assert_near(replay_time_within(replay, "parse", parsing), 120 * MS, PERIOD);
}

TEST(a_long_wake_up_delay_lies_at_the_end_of_its_wait)
{
	struct scene scene = open_scene(false);
	block(&scene, 60 * MS, "poll");
	act(&scene, ACT_WAKE, NULL);
	struct span woken = pass(&scene, 50 * MS);
	run(&scene, 100 * US, "handle");
	tick(&scene, 100);
	play(&scene, 1);
	assert_int_equal(replay_time_within(&scene.replay, "poll;[waiting for a CPU]", woken),
			 50 * MS);
	assert_int_equal(replay_time_within(&scene.replay, "poll", woken), 0);
	replay_release(&scene.replay);
}

TEST(a_stretch_is_found_soon_after_a_wait_for_a_lock)
{
	struct scene scene = open_scene(false);
	tick(&scene, 100);
	block(&scene, 30 * MS, "lock");
	run(&scene, 100 * US, "handle");
	block(&scene, 20 * US, "poll");
	run(&scene, 80 * MS, "parse");
	tick(&scene, 100);
	play(&scene, 2);
	replay_release(&scene.replay);
}

static void wake_late(struct scene *scene, unsigned times)
{
	while (times--) {
		block(scene, 3 * MS, "poll");
		act(scene, ACT_WAKE, NULL);
		pass(scene, 900 * US);
		run(scene, 100 * US, "handle");
	}
}

TEST(short_wake_up_delays_are_not_spread_over_a_long_wait)
{
	struct scene scene = open_scene(false);
	struct span waits[8];
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		wake_late(&scene, 10);
		waits[i] = block(&scene, 100 * MS, "lock");
		run(&scene, 100 * US, "handle");
	}
	wake_late(&scene, 10);
	replay_run(&scene.replay, scene.now);
	const char *delay = "poll;[waiting for a CPU]";
	assert_true(replay_time(&scene.replay, NULL, delay) > 40 * MS);
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		assert_in_range(replay_time_within(&scene.replay, delay, waits[i]), 0, MS);
	replay_release(&scene.replay);
}

TEST(charges_do_not_grow_with_the_rate_of_switches)
{
	struct scene scene = { .replay.settings.with_waits = true };
	while (scene.now < 2 * SECOND) {
		run(&scene, 50 * US, "handle");
		block(&scene, 50 * US, "poll");
	}
	play(&scene, 0);
	assert_near(replay_time(&scene.replay, NULL, "poll"), SECOND, MS);
	assert_in_range(arrlen(scene.replay.totals), 1, 2 * SECOND / PERIOD / 2);
	replay_release(&scene.replay);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			each_long_wait_for_a_lock_is_found_at_any_phase_of_ticks_and_batches),
		cmocka_unit_test(a_stall_is_found_after_a_long_quiet_and_across_an_epoch),
		cmocka_unit_test(short_waits_for_one_lock_and_long_idle_ones_are_no_stalls),
		cmocka_unit_test(the_holder_is_the_one_that_kept_the_lock_longest),
		cmocka_unit_test(a_lock_whose_holder_awaits_work_is_idle_waiting),
		cmocka_unit_test(a_stall_may_be_open_at_the_end),
		cmocka_unit_test(a_wait_for_a_cpu_is_a_stall_after_a_preemption_or_a_wake_up),
		cmocka_unit_test(short_delays_do_not_add_up_to_a_stall),
		cmocka_unit_test(a_holder_has_let_go_once_the_waiter_is_woken),
		cmocka_unit_test(a_wait_for_the_gil_lasts_through_its_timeouts),
		cmocka_unit_test(a_thread_that_gets_the_gil_at_each_timeout_is_not_stalled),
		cmocka_unit_test(a_short_convoy_is_no_stall_wherever_the_peeks_fall),
		cmocka_unit_test(every_wait_for_the_gil_of_the_length_that_is_sought_is_found),
		cmocka_unit_test(a_wait_for_the_gil_is_found_though_peeks_meet_its_timeouts),
		cmocka_unit_test(a_timeout_for_the_gil_runs_on_through_a_stop_or_a_preemption),
		cmocka_unit_test(
			a_stop_of_a_thread_that_has_woken_by_itself_does_not_prolong_its_wait),
		cmocka_unit_test(
			without_perf_a_wait_for_the_gil_keeps_its_length_though_peeks_meet_its_timeouts),
		cmocka_unit_test(a_sample_on_the_way_out_of_the_wait_does_not_end_a_stretch),
		cmocka_unit_test(a_long_stretch_of_an_event_loop_is_a_stall),
		cmocka_unit_test(a_loop_that_takes_turns_with_its_client_is_not_stalled),
		cmocka_unit_test(the_sleeps_of_one_fsync_are_one_stall_and_those_of_many_are_none),
		cmocka_unit_test(a_stretch_is_whole_though_it_mostly_waits_for_a_cpu),
		cmocka_unit_test(a_wake_up_just_after_the_records_were_read_keeps_its_delay),
		cmocka_unit_test(long_jobs_that_are_the_rule_are_no_stalls),
		cmocka_unit_test(lost_records_make_up_no_stall),
		cmocka_unit_test(charges_lie_where_their_time_passed),
		cmocka_unit_test(a_long_wake_up_delay_lies_at_the_end_of_its_wait),
		cmocka_unit_test(short_wake_up_delays_are_not_spread_over_a_long_wait),
		cmocka_unit_test(a_stretch_is_found_soon_after_a_wait_for_a_lock),
		cmocka_unit_test(charges_do_not_grow_with_the_rate_of_switches),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
