// A profile that is fed made-up batches, over several epochs.
#include "resolve/base/clock.h"
#include "sampler/profile/tally.h"
#include "tests/unit/unit.h"
#include "ui/report/profile/path_sequence.h"

#define DEPTH 4096
#define STACKS_PER_EPOCH 512 // Of 32 KiB each.
#define EPOCHS 6 // Twice what the profile keeps.

enum {
	LEAF = 1,
	STEP
};

static void define_site(struct batch *batch, const char *name)
{
	name = strings_add(&batch->strings, name);
	arrput(batch->sites,
	       ((struct batch_site){ .module = 1, .symbol = name, .source.function = name }));
}

static struct batch begin_epoch(const struct profile *profile)
{
	struct batch batch = { .new_epoch = true,
			       .stats.elapsed = profile->stats.elapsed + SECOND };
	arrput(batch.modules, (struct batch_module){ .name = "module" });
	define_site(&batch, "leaf");
	define_site(&batch, "step");
	arrput(batch.threads, ((struct batch_thread){ .status = { .thread = 1, .state = 'R' } }));
	return batch;
}

static void charge_stack(struct batch *batch, const char *root, int64_t time)
{
	define_site(batch, root);
	arrput(batch->frames, LEAF);
	for (int i = 2; i < DEPTH; i++)
		arrput(batch->frames, STEP);
	arrput(batch->frames, (uint32_t)arrlenu(batch->sites));
	arrput(batch->stacks, (struct batch_stack){ .depth = DEPTH });
	arrput(batch->charges,
	       ((struct batch_charge){
		       1, (uint32_t)arrlenu(batch->stacks), { time, time }, { 0, SPAN_GRAIN } }));
}

// Each stack is new, has 1 ms, and has a root such as "light 2.511".
static void add_light_epoch(struct profile *profile, int epoch)
{
	struct batch batch = begin_epoch(profile);
	for (int i = 0; i < STACKS_PER_EPOCH; i++)
		charge_stack(&batch, strings_format(&batch.strings, "light %d.%d", epoch, i),
			     MILLISECOND);
	profile_add(profile, &batch);
}

static void add_one(struct profile *profile, const char *root, int64_t time)
{
	struct batch batch = begin_epoch(profile);
	charge_stack(&batch, root, time);
	profile_add(profile, &batch);
}

static int64_t total_of(const struct tally *tally, const char *function)
{
	vec_each(row, tally->rows) {
		if (strcmp(row->place->name, function) == 0)
			return row->total;
	}
	return 0;
}

TEST(a_stack_of_two_epochs_is_one)
{
	struct profile profile;
	profile_open(&profile, NULL);
	add_one(&profile, "main", SECOND);
	add_one(&profile, "other", SECOND);
	add_one(&profile, "main", SECOND);
	struct tally *tally = tally_whole(&profile, false);
	assert_int_equal(arrlen(tally->charges), 2);
	assert_int_equal(total_of(tally, "main"), 2 * SECOND);
	tally_destroy(tally);
	profile_release(&profile);
}

TEST(light_old_stacks_make_room_for_new_ones)
{
	struct profile profile;
	profile_open(&profile, NULL);
	add_one(&profile, "heavy", SECOND);
	for (int epoch = 0; epoch < EPOCHS; epoch++)
		add_light_epoch(&profile, epoch);
	add_one(&profile, "light 0.0", MILLISECOND);
	assert_in_range(profile.stacks.bytes, PROFILE_KEPT_BYTES * 9 / 10,
			PROFILE_KEPT_BYTES * 11 / 10);
	assert_int_equal(arrlen(profile.stacks.folded), 0);

	struct tally *tally = tally_whole(&profile, false);
	assert_int_equal(total_of(tally, "heavy"), SECOND);
	assert_int_equal(total_of(tally, "light 0.1"), 0);
	assert_int_equal(total_of(tally, "light 5.0"), MILLISECOND);
	assert_int_equal(total_of(tally, "light 0.0"), MILLISECOND); // It was folded, and is back.
	assert_int_equal(total_of(tally, "leaf"),
			 SECOND + (EPOCHS * STACKS_PER_EPOCH + 1) * MILLISECOND);
	assert_int_equal(total_of(tally, "[merged]") + total_of(tally, "step"), tally->total);
	tally_destroy(tally);
	profile_release(&profile);
}

TEST(a_snapshot_keeps_its_own_stacks_and_no_others)
{
	struct profile profile;
	profile_open(&profile, NULL);
	for (int epoch = 0; epoch < 3; epoch++)
		add_light_epoch(&profile, epoch);
	add_one(&profile, "last", MILLISECOND);
	struct tally *before = tally_whole(&profile, false);
	for (int epoch = 3; epoch < 3 + EPOCHS; epoch++)
		add_light_epoch(&profile, epoch);
	assert_in_range(arrlen(profile.stacks.folded), 1, arrlen(before->charges));

	struct tally *again = tally_create(before->snapshot, &before->query);
	tally_count(again);
	assert_int_equal(total_of(again, "light 2.0"), MILLISECOND);
	assert_int_equal(total_of(again, "[merged]"), total_of(before, "[merged]"));
	tally_destroy(before);
	tally_destroy(again);
	assert_int_equal(arrlen(profile.stacks.folded), 0);
	profile_release(&profile);
}

static struct tally *count_span(struct profile_snapshot *snapshot)
{
	struct tally *tally =
		tally_create(snapshot, &(struct query){ .span = { 0, SECOND }, .need = NEED_ROWS });
	tally_count(tally);
	return tally;
}

TEST(the_timeline_follows_stacks_that_are_folded)
{
	struct profile profile;
	profile_open(&profile, NULL);
	profile.timeline.limits = TIMELINE_WHOLE;
	add_light_epoch(&profile, 0);
	struct profile_snapshot *early = profile_snapshot_take(&profile);
	for (int epoch = 1; epoch < EPOCHS; epoch++)
		add_light_epoch(&profile, epoch);
	struct tally *before = count_span(early);
	profile_snapshot_drop(early);
	assert_int_equal(total_of(before, "light 0.1"), MILLISECOND);
	assert_int_equal(total_of(before, "[merged]"), 0);
	tally_destroy(before);

	struct tally *whole = tally_whole(&profile, false);
	struct tally *after = count_span(whole->snapshot);
	assert_int_equal(total_of(after, "light 0.1"), 0);
	assert_int_equal(total_of(after, "[merged]"), total_of(whole, "[merged]"));
	assert_int_equal(after->total, MILLISECOND * EPOCHS * STACKS_PER_EPOCH);
	tally_destroy(after);
	tally_destroy(whole);
	profile_release(&profile);
}

TEST(time_that_has_left_the_timeline_comes_first_in_a_sequence)
{
	struct profile profile;
	profile_open(&profile, NULL);
	profile.timeline.limits = (struct timeline_limits){ 2 * SECOND, 1 << 20, false };
	const char *roots[] = { "zebra", "aphid", "yak", "aphid" };
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		struct batch batch = begin_epoch(&profile);
		charge_stack(&batch, roots[i], SECOND);
		batch.charges->span = (struct span){ profile.stats.elapsed, batch.stats.elapsed };
		profile_add(&profile, &batch);
	}
	struct tally *tally = tally_whole(&profile, false);
	struct paths paths = paths_collect(tally, PATHS_IN_FULL);
	struct path_index index = path_index_build(&paths, tally);
	struct path_share *sequence = sequence_of_all(&index);
	const char *expected[] = { "aphid", "zebra", "yak", "aphid" };
	assert_int_equal(arrlen(sequence), ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_string_equal(paths.all[sequence[i].path].frames[0]->name, expected[i]);
		assert_int_equal(sequence[i].weight.wall, SECOND);
	}
	arrfree(sequence);
	path_index_release(&index);
	paths_release(&paths);
	tally_destroy(tally);
	profile_release(&profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stack_of_two_epochs_is_one),
		cmocka_unit_test(light_old_stacks_make_room_for_new_ones),
		cmocka_unit_test(a_snapshot_keeps_its_own_stacks_and_no_others),
		cmocka_unit_test(the_timeline_follows_stacks_that_are_folded),
		cmocka_unit_test(time_that_has_left_the_timeline_comes_first_in_a_sequence),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
