// A profile's stalls, from made-up batches of a second each.
#include "sampler/profile/snapshot.h"
#include "tests/unit/unit.h"

#define MS MILLISECOND
#define STACKS 1000

enum {
	WAITER = 1,
	HOLDER
};

// The first defines stacks, each of which is one site of its own.
static struct batch begin_batch(const struct profile *profile)
{
	struct batch batch = { .new_epoch = !profile->stats.elapsed,
			       .stats = { .elapsed = profile->stats.elapsed + SECOND,
					  .period = 10 * MS } };
	arrput(batch.modules, (struct batch_module){ .name = "module" });
	for (uint32_t i = 1; batch.new_epoch && i <= STACKS; i++) {
		arrput(batch.sites, ((struct batch_site){ .module = 1,
							  .address = { i },
							  .symbol = "f",
							  .source.function = "f" }));
		arrput(batch.frames, i);
		arrput(batch.stacks, (struct batch_stack){ .depth = 1 });
	}
	for (uint32_t thread = WAITER; thread <= HOLDER; thread++)
		arrput(batch.threads,
		       ((struct batch_thread){ .status = { .thread = thread, .state = 'R' } }));
	return batch;
}

static void work(struct batch *batch, uint32_t stack, struct span span)
{
	int64_t time = span_length(span);
	arrput(batch->charges, ((struct batch_charge){ HOLDER, stack, { time, time }, span }));
}

static void stall(struct batch *batch, struct span span, bool is_open)
{
	arrput(batch->stalls, ((struct batch_stall){ WAITER, ACTIVITY_LOCK, is_open, .span = span,
						     .stack = 1, .holder = HOLDER, .held = span }));
}

// The holder's time in the stacks from @first on.
static int64_t time_from(const struct stall *stall, uint32_t first)
{
	int64_t time = 0;
	vec_each(share, stall->meanwhile)
		time += share->stack->sites[0]->address.v >= first ? share->time : 0;
	return time;
}

TEST(a_stall_waits_one_batch_for_the_holders_charges)
{
	struct profile profile;
	profile_open(&profile, NULL);
	struct batch batch = begin_batch(&profile);
	work(&batch, 1, (struct span){ 0, 850 * MS });
	stall(&batch, (struct span){ 800 * MS, 950 * MS }, false);
	profile_add(&profile, &batch);
	assert_int_equal(arrlen(profile.stalls.ended), 0);
	batch = begin_batch(&profile);
	work(&batch, 2, (struct span){ 850 * MS, 2 * SECOND });
	profile_add(&profile, &batch);
	assert_int_equal(arrlen(profile.stalls.ended), 1);
	assert_near(time_from(profile.stalls.ended, 1), 150 * MS, 2);
	assert_near(time_from(profile.stalls.ended, 2), 100 * MS, 2);
	profile_release(&profile);
}

TEST(a_stall_that_outlasts_the_history_keeps_fair_shares_of_many_stacks)
{
	struct profile profile;
	profile_open(&profile, NULL);
	const int64_t length = (int64_t)3 * RECENT_SECONDS * SECOND;
	for (int64_t start = 0; start < length; start += SECOND) {
		struct batch batch = begin_batch(&profile);
		// One stack has 40% of the time, and the others have the rest.
		work(&batch, 1, (struct span){ start, start + 400 * MS });
		for (int64_t time = start + 400 * MS; time < start + SECOND; time += 10 * MS)
			work(&batch, 2 + (uint32_t)(time / (10 * MS)) % (STACKS - 1),
			     (struct span){ time, time + 10 * MS });
		stall(&batch, (struct span){ 0, start + SECOND }, start + SECOND < length);
		profile_add(&profile, &batch);
	}
	assert_int_equal(arrlen(profile.stalls.ended), 1);
	assert_in_range(arrlen(profile.stalls.ended->meanwhile), 2, STALL_MAX_SHARES);
	assert_near(time_from(profile.stalls.ended, 1), length, length / 50);
	assert_near(time_from(profile.stalls.ended, 2), length / 10 * 6, length / 50);
	profile_release(&profile);
}

TEST(the_longest_of_all_and_the_longest_of_late_are_kept)
{
	struct profile profile;
	profile_open(&profile, NULL);
	const int64_t end = 3000 * SECOND;
	// Each is shorter than the one before.
	for (int64_t start = 0; start < end; start += SECOND) {
		struct batch batch = begin_batch(&profile);
		stall(&batch, (struct span){ start, start + (end - start) / 4000 }, false);
		profile_add(&profile, &batch);
	}
	struct profile_snapshot *snapshot = profile_snapshot_take(&profile);
	assert_in_range(arrlen(snapshot->stalls), 2 * STALLS_KEPT, 4 * STALLS_KEPT + 1);
	for (int64_t i = 0; i < STALLS_KEPT; i++)
		assert_int_equal(snapshot->stalls[i].span.start, i * SECOND);
	size_t recent = 0;
	vec_each(kept, snapshot->stalls)
		recent += kept->span.start >= end - STALLS_RECENT;
	assert_true(recent >= STALLS_KEPT);
	profile_snapshot_drop(snapshot);
	profile_release(&profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stall_waits_one_batch_for_the_holders_charges),
		cmocka_unit_test(
			a_stall_that_outlasts_the_history_keeps_fair_shares_of_many_stacks),
		cmocka_unit_test(the_longest_of_all_and_the_longest_of_late_are_kept),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
