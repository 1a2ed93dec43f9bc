// A profile's timeline, fed with made-up charges.
#include "sampler/profile/tally.h"
#include "sampler/profile/time_order.h"
#include "tests/unit/unit.h"

#define MS MILLISECOND
#define ALL ((struct span){ 0, NEVER })

static const struct wait mutex = { .kind = WAIT_MUTEX };
static const struct stack parse, render;
static const struct stack idle = { .state = STACK_BLOCKED };
static const struct stack locked = { .wait = &mutex, .state = STACK_BLOCKED };

static void add_to(struct timeline *timeline, uint32_t thread, const struct stack *stack,
		   struct span span, int64_t wall)
{
	struct weight weight = { stack->state == STACK_RUNNING ? wall : 0, wall };
	timeline_add(timeline, &(struct thread_status){ .thread = thread },
		     &(struct charge){ thread, stack, weight, span });
}

// In milliseconds.
static void add(struct timeline *timeline, const struct stack *stack, int64_t start, int64_t end,
		int64_t wall)
{
	add_to(timeline, 1, stack, (struct span){ start * MS, end * MS }, wall * MS);
}

// Each 10 ms from @start on have 3 ms of parsing, 2 of rendering and 5 of idling.
static void add_seconds(struct timeline *timeline, int64_t start, int64_t end)
{
	for (int64_t time = start * 1000; time < end * 1000; time += 10) {
		add(timeline, &parse, time, time + 3, 3);
		add(timeline, &render, time + 3, time + 5, 2);
		add(timeline, &idle, time + 5, time + 10, 5);
		timeline_advance(timeline, (time + 10) * MS);
	}
}

static int64_t time_in_copy(const struct timeline *copy, const struct stack *stack,
			    struct span span)
{
	struct charge *sums = NULL;
	vec_each(track, copy->tracks)
		track_sum(track, span_overlap(span, copy->span), &sums);
	int64_t time = 0;
	vec_each(sum, sums)
		time += sum->stack == stack ? sum->weight.wall : 0;
	arrfree(sums);
	return time;
}

static int64_t time_in(const struct timeline *timeline, const struct stack *stack, struct span span)
{
	struct timeline copy = timeline_copy(timeline);
	int64_t time = time_in_copy(&copy, stack, span);
	timeline_release(&copy);
	return time;
}

TEST(without_limits_nothing_is_kept)
{
	struct timeline timeline = { 0 };
	add_seconds(&timeline, 0, 1);
	assert_null(timeline.tracks);
}

TEST(a_span_takes_its_part_of_each_charge)
{
	struct timeline timeline = { .limits = TIMELINE_WHOLE };
	add_seconds(&timeline, 0, 10);
	add(&timeline, &locked, 1000, 2000, 100); // It comes late, and is spread.
	assert_int_equal(time_in(&timeline, &parse, ALL), 3 * SECOND);
	assert_int_equal(time_in(&timeline, &parse, (struct span){ 5001 * MS, 5021 * MS }), 6 * MS);
	assert_int_equal(time_in(&timeline, &locked, (struct span){ 0, 1250 * MS }), 25 * MS);
	assert_int_equal(time_in(&timeline, &locked, (struct span){ 0, 1234567891 }) +
				 time_in(&timeline, &locked, (struct span){ 1234567891, NEVER }),
			 100 * MS);
	timeline_release(&timeline);
}

TEST(a_long_wait_is_one_charge)
{
	struct timeline timeline = { .limits = TIMELINE_WHOLE };
	for (int64_t time = 0; time < 3600 * SECOND; time += 250 * MS)
		add_to(&timeline, 1, &idle, (struct span){ time, time + 250 * MS }, 250 * MS + 17);
	assert_int_equal(timeline_bytes(&timeline), 0);
	assert_int_equal(time_in(&timeline, &idle, ALL), (SECOND + 4 * INT64_C(17)) * 3600);
	timeline_release(&timeline);
}

TEST(live_it_keeps_ten_minutes_and_a_copy_keeps_its_own)
{
	struct timeline timeline = { .limits = TIMELINE_RECENT };
	add_seconds(&timeline, 0, 600);
	size_t bytes = timeline_bytes(&timeline);
	struct timeline copy = timeline_copy(&timeline);
	assert_ptr_equal(copy.tracks->chunks[0], timeline.tracks->chunks[0]);
	add_seconds(&timeline, 600, 1500);
	assert_int_equal(timeline.span.start, 900 * SECOND);
	assert_in_range(timeline_bytes(&timeline), bytes, bytes * 21 / 20);
	assert_false(timeline.overflowed);
	assert_int_equal(time_in(&timeline, &render, ALL), 120 * SECOND);
	assert_int_equal(time_in_copy(&copy, &render, (struct span){ 0, SECOND }), 200 * MS);
	timeline_release(&copy);
	timeline_release(&timeline);
}

TEST(past_its_bound_it_drops_the_oldest)
{
	struct timeline timeline = { .limits = { 600 * SECOND, 100000, false } };
	add_seconds(&timeline, 0, 300);
	assert_true(timeline.overflowed);
	assert_in_range(timeline_bytes(&timeline), 75000, 101000);
	int64_t start = roundup(timeline.span.start, SECOND);
	assert_in_range(start, 200 * SECOND, 290 * SECOND);
	assert_int_equal(time_in(&timeline, &idle, (struct span){ start, NEVER }),
			 (300 * SECOND - start) / 2);
	timeline_release(&timeline);
}

TEST(or_else_it_coarsens_and_loses_no_time)
{
	struct timeline timeline = { .limits = { NEVER, 100000, true } };
	add_seconds(&timeline, 0, 100);
	add(&timeline, &locked, 100000, 105000, 5000);
	add_seconds(&timeline, 105, 600);
	assert_false(timeline.overflowed);
	assert_in_range(timeline.grain, 100 * MS, 1600 * MS);
	assert_in_range(timeline_bytes(&timeline), 1, 101000);
	assert_int_equal(time_in(&timeline, &render, ALL), 119 * SECOND);
	assert_in_range(time_in(&timeline, &render, (struct span){ 0, 50 * SECOND }), 9900 * MS,
			10100 * MS);
	assert_int_equal(time_in(&timeline, &locked, (struct span){ 0, 101 * SECOND }), SECOND);
	timeline_release(&timeline);
}

TEST(threads_that_ended_long_ago_become_one)
{
	struct timeline timeline = { .limits = TIMELINE_RECENT };
	for (uint32_t thread = 1; thread <= 3 * TIMELINE_MAX_ENDED; thread++) {
		add_to(&timeline, thread, &parse, (struct span){ thread * MS, (thread + 1) * MS },
		       MS);
		timeline_set_thread(&timeline, &(struct thread_status){ thread, .state = 'X' });
		timeline_advance(&timeline, (thread + 1) * MS);
	}
	assert_in_range(arrlen(timeline.tracks), 2, 2 * TIMELINE_MAX_ENDED);
	assert_string_equal(timeline.tracks->status.name.text, OTHER_THREADS_NAME);
	assert_int_equal(time_in(&timeline, &parse, ALL), MS * 3 * TIMELINE_MAX_ENDED);
	timeline_advance(&timeline, 700 * SECOND);
	assert_int_equal(arrlen(timeline.tracks), 1);
	timeline_release(&timeline);
}

static void assert_slice(const struct timed_charge *slice, const struct stack *stack, int64_t start,
			 int64_t end, int64_t wall)
{
	assert_ptr_equal(slice->stack, stack);
	assert_int_equal(slice->span.start, start * MS);
	assert_int_equal(slice->span.end, end * MS);
	assert_int_equal(slice->weight.wall, wall * MS);
}

TEST(in_order_a_wait_keeps_its_place_and_the_rest_goes_around_it)
{
	struct timeline timeline = { .limits = TIMELINE_WHOLE };
	add(&timeline, &render, 300, 310, 10);
	add(&timeline, &locked, 20, 170, 150);
	add(&timeline, &idle, 0, 250, 75); // 5 ms more than there is room for.
	add(&timeline, &locked, 305, 900, 595); // What this pushes aside has room before it.
	add(&timeline, &parse, 0, 200, 30);
	struct timeline copy = timeline_copy(&timeline);
	struct timed_charge *slices = track_in_order(copy.tracks, ALL);
	assert_int_equal(arrlen(slices), 6);
	assert_slice(&slices[0], &parse, 0, 20, 20);
	assert_slice(&slices[1], &locked, 20, 170, 150);
	assert_slice(&slices[2], &parse, 170, 180, 10);
	assert_slice(&slices[3], &idle, 180, 255, 75);
	assert_slice(&slices[4], &render, 295, 305, 10);
	assert_slice(&slices[5], &locked, 305, 900, 595);
	assert_int_equal(slices[1].activity, ACTIVITY_LOCK);
	assert_int_equal(slices[2].weight.cpu, 10 * MS);
	arrfree(slices);
	timeline_release(&copy);
	timeline_release(&timeline);
}

TEST(in_order_waits_that_overlap_keep_their_lengths)
{
	struct timeline timeline = { .limits = TIMELINE_WHOLE };
	add(&timeline, &idle, 10, 20, 10);
	add(&timeline, &locked, 16, 46, 30);
	add(&timeline, &idle, 70, 80, 10);
	add(&timeline, &locked, 72, 80, 8);
	struct timeline copy = timeline_copy(&timeline);
	struct timed_charge *slices = track_in_order(copy.tracks, (struct span){ 0, 80 * MS });
	assert_int_equal(arrlen(slices), 4);
	assert_slice(&slices[0], &idle, 7, 17, 10);
	assert_slice(&slices[1], &locked, 17, 47, 30);
	assert_slice(&slices[2], &idle, 62, 72, 10);
	assert_slice(&slices[3], &locked, 72, 80, 8);
	arrfree(slices);
	timeline_release(&copy);
	timeline_release(&timeline);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_limits_nothing_is_kept),
		cmocka_unit_test(a_span_takes_its_part_of_each_charge),
		cmocka_unit_test(a_long_wait_is_one_charge),
		cmocka_unit_test(live_it_keeps_ten_minutes_and_a_copy_keeps_its_own),
		cmocka_unit_test(past_its_bound_it_drops_the_oldest),
		cmocka_unit_test(or_else_it_coarsens_and_loses_no_time),
		cmocka_unit_test(threads_that_ended_long_ago_become_one),
		cmocka_unit_test(in_order_a_wait_keeps_its_place_and_the_rest_goes_around_it),
		cmocka_unit_test(in_order_waits_that_overlap_keep_their_lengths),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
