// Recordings that are written and read again, whole, cut and damaged.
#include <sys/mman.h>
#include <unistd.h>

#include "resolve/base/scoped.h"
#include "sampler/saved/playback.h"
#include "sampler/saved/snapshot_writer.h"
#include "tests/unit/unit.h"

#define BATCH (250 * MILLISECOND)
#define SLICE (2500 * MICROSECOND)
#define ODD_WEIGHT (SLICE - 33333) // No whole number of any unit.
#define DEPTH 6
#define CROWD 9 // Stacks.
#define CROWDED_BATCHES 8

// A profile whose batches are also saved.
struct recording {
	struct profile profile;
	struct writer *writer;
	FILE *stream;
	char *bytes;
	size_t size;
};

struct loaded {
	struct saved_sites sites;
	struct saved_file file;
	struct playback playback;
	struct profile profile;
	struct error *error;
};

static void save_batch(void *context, const struct batch *batch)
{
	struct recording *recording = context;
	writer_add_batch(recording->writer, &recording->profile, batch);
	fflush(recording->stream);
}

static void begin_file(struct recording *recording, bool is_exact)
{
	recording->stream = open_memstream(&recording->bytes, &recording->size);
	recording->writer =
		writer_create(recording->stream, (struct writer_settings){ .is_exact = is_exact });
}

static void begin(struct recording *recording)
{
	*recording = (struct recording){ 0 };
	profile_open(&recording->profile, NULL);
	recording->profile.observer = (struct profile_observer){ recording, save_batch };
	begin_file(recording, false);
}

static void end_file(struct recording *recording)
{
	writer_destroy(recording->writer);
	fclose(recording->stream);
	free(recording->bytes);
}

static void end(struct recording *recording)
{
	end_file(recording);
	profile_release(&recording->profile);
}

// It begins an epoch, in which the stack n spells n in binary, in the functions "0" and "1".
static struct batch make_batch(const struct profile *profile, int64_t length, uint32_t stacks)
{
	struct batch batch = { .new_epoch = true,
			       .stats = { .period = 10 * MILLISECOND,
					  .elapsed = profile->stats.elapsed + length } };
	arrput(batch.modules, (struct batch_module){ .name = "module" });
	arrput(batch.sites,
	       ((struct batch_site){ .module = 1, .symbol = "0", .source.function = "0" }));
	arrput(batch.sites,
	       ((struct batch_site){ .module = 1, .symbol = "1", .source.function = "1" }));
	for (uint32_t number = 1; number <= stacks; number++) {
		for (unsigned bit = 0; bit < DEPTH; bit++)
			arrput(batch.frames, 1 + (number >> bit & 1));
		arrput(batch.stacks,
		       ((struct batch_stack){ .kind = number % 5 ? STACK_WHOLE : STACK_SHORT,
					      .depth = DEPTH }));
	}
	arrput(batch.threads, ((struct batch_thread){ .status = { .thread = 1, .state = 'R' } }));
	return batch;
}

static void add_busy_batch(struct profile *profile, uint32_t stacks)
{
	int64_t start = profile->stats.elapsed;
	struct batch batch = make_batch(profile, BATCH, stacks);
	for (int64_t i = 0; i < BATCH / SLICE; i++) {
		struct span span = { start + i * SLICE, start + (i + 1) * SLICE };
		arrput(batch.charges, ((struct batch_charge){ 1,
							      (uint32_t)(i * i % stacks + 1),
							      { ODD_WEIGHT, ODD_WEIGHT },
							      span }));
	}
	profile_add(profile, &batch);
}

static void load(const char *bytes, size_t size, struct span part, struct loaded *ret)
{
	int fd = memfd_create("recording", 0);
	assert_int_equal(write(fd, bytes, size), size);
	*ret = (struct loaded){ 0 };
	profile_open(&ret->profile, NULL);
	ret->error = saved_file_open(fd, "file", &ret->sites, &ret->file)
			     ?: playback_open((struct saved_file *[]){ &ret->file }, 1, part,
					      &ret->playback);
	struct batch_source source = playback_source(&ret->playback);
	if (!ret->error)
		profile_collect(&ret->profile, &source);
	assert_null(ret->playback.error);
}

static void unload(struct loaded *loaded)
{
	error_destroy(loaded->error);
	profile_release(&loaded->profile);
	playback_release(&loaded->playback);
	saved_file_close(&loaded->file);
	saved_sites_release(&loaded->sites);
}

static const struct span all = { 0, NEVER };

// The time of the stack that spells @number.
static int64_t time_of(const struct profile *profile, uint32_t number)
{
	int64_t time = 0;
	vec_each(entry, profile->times.entries) {
		const struct stack *stack = entry->stack;
		uint32_t spelled = 0;
		for (unsigned bit = 0; bit < DEPTH; bit++)
			spelled |= (uint32_t)(stack->sites[bit]->naming->symbol[0] - '0') << bit;
		assert_int_equal(stack->depth, DEPTH + !(spelled % 5));
		time += spelled == number ? entry->weight.wall : 0;
	}
	return time;
}

TEST(rounding_keeps_the_sum_of_a_thread_and_favours_no_stack)
{
	struct recording recording;
	begin(&recording);
	add_busy_batch(&recording.profile, 61);
	struct loaded loaded;
	load(recording.bytes, recording.size, all, &loaded);
	assert_true(llabs(loaded.profile.sums.total.cpu - recording.profile.sums.total.cpu) <=
		    SPAN_GRAIN / 2);
	for (uint32_t number = 1; number <= 61; number++) {
		int64_t time = time_of(&recording.profile, number);
		assert_true(llabs(time_of(&loaded.profile, number) - time) <= time / 30);
	}
	unload(&loaded);
	end(&recording);
}

// The stacks take turns in pieces of up to 6 ms, of which some are summed and some come late.
static struct batch make_crowded_batch(const struct profile *profile, struct batch_charge **late,
				       struct batch_charge **all_charges)
{
	struct batch batch = make_batch(profile, BATCH, CROWD);
	batch.charges = TAKE(*late);
	for (int64_t start = profile->stats.elapsed; start < batch.stats.elapsed;) {
		int64_t end = start + 2 * SPAN_GRAIN * (1 + random() % 30);
		struct span span = { start, MIN(end, batch.stats.elapsed) };
		int64_t parts = 1 + random() % 2;
		for (int64_t i = 0; i < parts; i++) {
			int64_t time = span_length(span) / parts;
			uint32_t stack = (uint32_t)(random() % CROWD + 1);
			struct batch_charge charge = { 1, stack, { time, time }, span };
			arrput(*all_charges, charge);
			struct batch_charge **charges = random() % 5 ? &batch.charges : late;
			arrput(*charges, charge);
		}
		start = span.end;
	}
	return batch;
}

// Returns a vector of the charges. The thread is busy in the @stall, unless that is empty.
static struct batch_charge *record_crowd(struct recording *recording, struct span stall)
{
	begin(recording);
	struct batch_charge *late = NULL, *charges = NULL;
	for (int i = 0; i < CROWDED_BATCHES; i++) {
		struct batch batch = make_crowded_batch(&recording->profile, &late, &charges);
		if (stall.end > batch.stats.elapsed - BATCH && stall.end <= batch.stats.elapsed)
			arrput(batch.stalls, ((struct batch_stall){ 1, ACTIVITY_RUNNING,
								    .span = stall, .stack = 1 }));
		profile_add(&recording->profile, &batch);
	}
	struct batch last = make_batch(&recording->profile, BATCH, CROWD);
	last.charges = late;
	profile_add(&recording->profile, &last);
	return charges;
}

// The most that any set of stacks is off by, in that @part of the file.
static int64_t worst_error(const struct recording *recording, const struct batch_charge *charges,
			   struct span part)
{
	struct loaded loaded;
	load(recording->bytes, recording->size, part, &loaded);
	int64_t more = 0, less = 0;
	for (uint32_t number = 1; number <= CROWD; number++) {
		int64_t error = time_of(&loaded.profile, number);
		vec_each(charge, charges) {
			if (charge->stack == number)
				error -= weight_within(charge->weight, charge->span, part).wall;
		}
		more += MAX(error, 0);
		less += MAX(-error, 0);
	}
	unload(&loaded);
	return MAX(more, less);
}

TEST(a_crowded_thread_is_saved_with_exact_shares_and_to_within_a_sample)
{
	struct recording recording;
	struct batch_charge *charges = record_crowd(&recording, (struct span){ 0 });
	assert_int_equal(worst_error(&recording, charges, all), 0);
	int64_t worst = 0;
	for (int64_t cut = MILLISECOND; cut < CROWDED_BATCHES * BATCH; cut += 73 * SPAN_GRAIN)
		worst = MAX(worst, worst_error(&recording, charges, (struct span){ 0, cut }));
	assert_in_range(worst, MILLISECOND, recording.profile.stats.period);
	arrfree(charges);
	end(&recording);
}

TEST(the_time_that_explains_a_stall_is_saved_exactly)
{
	// It is too short to be reported in the batch in which it starts.
	struct span stall = { 2 * BATCH - 9 * MILLISECOND, 2 * BATCH + 90 * MILLISECOND };
	struct recording recording;
	struct batch_charge *charges = record_crowd(&recording, stall);
	assert_true(worst_error(&recording, charges, stall) < MICROSECOND);
	arrfree(charges);
	end(&recording);
}

TEST(stacks_are_defined_again_only_once_the_profile_has_folded_some)
{
	struct recording recording;
	begin(&recording);
	size_t sizes[3];
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t before = recording.size;
		recording.profile.stacks.bytes += i == 2 ? PROFILE_KEPT_BYTES : 0;
		struct batch batch = make_batch(&recording.profile, BATCH, 61);
		for (uint32_t stack = 1; stack <= 61; stack++)
			arrput(batch.tasks, (struct batch_tasks){ .stack = stack });
		profile_add(&recording.profile, &batch);
		sizes[i] = recording.size - before;
	}
	assert_true(sizes[2] > sizes[1] + 100);
	end(&recording);
}

TEST(a_cut_at_any_byte_keeps_every_whole_batch)
{
	struct recording recording;
	begin(&recording);
	size_t ends[3];
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		add_busy_batch(&recording.profile, 3);
		ends[i] = recording.size;
	}
	writer_finish(recording.writer);
	fflush(recording.stream);
	for (size_t size = 1, whole = 0; size <= recording.size; size++) {
		whole += whole < ARRAY_SIZE(ends) && size == ends[whole];
		struct loaded loaded;
		load(recording.bytes, size, all, &loaded);
		if (!whole)
			assert_non_null(strstr(loaded.error->message, "before its first samples"));
		assert_int_equal(loaded.profile.stats.elapsed, (int64_t)whole * BATCH);
		assert_int_equal(loaded.file.is_cut, size < recording.size);
		assert_false(loaded.file.damaged_at);
		unload(&loaded);
	}
	end(&recording);
}

TEST(a_change_to_any_byte_is_noticed)
{
	struct recording recording;
	begin(&recording);
	add_busy_batch(&recording.profile, 3);
	add_busy_batch(&recording.profile, 3);
	writer_finish(recording.writer);
	fflush(recording.stream);
	for (size_t at = 0; at < recording.size; at++) {
		recording.bytes[at] ^= 0x10;
		struct loaded loaded;
		load(recording.bytes, recording.size, all, &loaded);
		assert_true(loaded.error || loaded.file.damaged_at);
		unload(&loaded);
		recording.bytes[at] ^= 0x10;
	}
	end(&recording);
}

// A member that is added to the struct fails here until the schema has it.
TEST(every_member_of_a_wait_and_every_kind_is_saved)
{
	for (unsigned kind = 0; kind < WAIT_KINDS; kind++) {
		struct wait wait;
		memset(&wait, 1, sizeof(wait));
		wait.syscall = wait.object = wait.brief = NULL;
		wait.variable = NULL;
		wait.kind = (enum wait_kind)kind;
		struct recording recording;
		begin(&recording);
		struct batch batch = make_batch(&recording.profile, BATCH, 1);
		arrput(batch.waits, (struct batch_wait){ .wait = wait });
		batch.threads[0].wait = 1;
		profile_add(&recording.profile, &batch);
		struct loaded loaded;
		load(recording.bytes, recording.size, all, &loaded);
		assert_memory_equal(&loaded.profile.threads[0].status.wait, &wait, sizeof(wait));
		unload(&loaded);
		end(&recording);
	}
}

TEST(a_snapshot_is_saved_with_the_time_that_its_timeline_has_dropped)
{
	struct recording recording;
	begin(&recording);
	struct profile *profile = &recording.profile;
	profile->timeline.limits = TIMELINE_RECENT;
	profile->timeline.limits.length = 2 * SECOND;
	for (int i = 0; i < 4 * 70; i++)
		add_busy_batch(profile, i < 4 * 69 ? 7 : 1);
	end_file(&recording);
	begin_file(&recording, true);
	struct profile_snapshot *snapshot = profile_snapshot_take(profile);
	assert_true(snapshot->timeline.span.start > 10 * SECOND);
	snapshot_write_recording(snapshot, (struct span){ 0 }, recording.writer);
	fflush(recording.stream);

	struct loaded loaded;
	load(recording.bytes, recording.size, all, &loaded);
	assert_int_equal(loaded.profile.stats.elapsed, 70 * SECOND);
	for (uint32_t number = 1; number <= 7; number++)
		assert_int_equal(time_of(&loaded.profile, number), time_of(profile, number));
	unload(&loaded);
	load(recording.bytes, recording.size, (struct span){ 69 * SECOND, NEVER }, &loaded);
	assert_int_equal(loaded.profile.sums.total.wall, SECOND / SLICE * ODD_WEIGHT);
	assert_int_equal(time_of(&loaded.profile, 1), loaded.profile.sums.total.wall);
	unload(&loaded);

	end_file(&recording);
	begin_file(&recording, true);
	snapshot_write_recording(snapshot, (struct span){ 69 * SECOND, 69 * SECOND + BATCH },
				 recording.writer);
	fflush(recording.stream);
	load(recording.bytes, recording.size, all, &loaded);
	assert_int_equal(loaded.profile.stats.elapsed, BATCH);
	assert_int_equal(loaded.profile.sums.total.wall, BATCH / SLICE * ODD_WEIGHT);
	unload(&loaded);
	profile_snapshot_drop(snapshot);
	end(&recording);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rounding_keeps_the_sum_of_a_thread_and_favours_no_stack),
		cmocka_unit_test(
			a_crowded_thread_is_saved_with_exact_shares_and_to_within_a_sample),
		cmocka_unit_test(the_time_that_explains_a_stall_is_saved_exactly),
		cmocka_unit_test(stacks_are_defined_again_only_once_the_profile_has_folded_some),
		cmocka_unit_test(a_cut_at_any_byte_keeps_every_whole_batch),
		cmocka_unit_test(a_change_to_any_byte_is_noticed),
		cmocka_unit_test(every_member_of_a_wait_and_every_kind_is_saved),
		cmocka_unit_test(a_snapshot_is_saved_with_the_time_that_its_timeline_has_dropped),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
