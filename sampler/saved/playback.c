#include "sampler/saved/playback.h"

#include "resolve/base/scoped.h"

// Files whose next batches start this close together are read as one batch.
#define STEP (125 * MILLISECOND)
#define MAX_TOTAL_WALL (INT64_MAX / 4)

static int compare_starts(const void *left, const void *right)
{
	const struct saved_file *a = ((const struct playback_track *)left)->file;
	const struct saved_file *b = ((const struct playback_track *)right)->file;
	int order = COMPARE(a->header.started_at, b->header.started_at);
	return order ? order : strcmp(a->name, b->name);
}

static int64_t round_down(int64_t time)
{
	return time == NEVER ? NEVER : time / SPAN_GRAIN * SPAN_GRAIN;
}

static uint32_t *number_of_stack(const struct stack *stack)
{
	return &saved_stack_of(stack)->number;
}

static void note_host(struct playback *playback, const char *host)
{
	const char *known = playback->hosts;
	if (host && !(known && string_has_word(known, host)))
		playback->hosts =
			known ? strings_format(&playback->strings, "%s %s", known, host) : host;
}

static bool is_same_series(const struct saved_header *a, const struct saved_header *b)
{
	return a->series && a->series == b->series && strcmp(a->host ?: "", b->host ?: "") == 0;
}

static void join_series(struct playback *playback, struct playback_track *track)
{
	for (struct playback_track *before = track; before != playback->tracks;) {
		if (!is_same_series(&(--before)->file->header, &track->file->header))
			continue;
		// One that overlaps it is a copy.
		int64_t gap = track->offset - before->offset - before->file->length;
		if (gap < 0)
			break;
		track->series = before->series;
		before->is_continued = !gap;
		track->continues = gap ? NULL : before;
		return;
	}
	track->series = playback->series_count++;
}

struct error *playback_open(struct saved_file *const *files, size_t count, struct span part,
			    struct playback *ret)
{
	*ret = (struct playback){ .part = { round_down(part.start), round_down(part.end) } };
	for (size_t i = 0; i < count; i++)
		arrput(ret->tracks, (struct playback_track){ .file = files[i] });
	vec_sort(ret->tracks, compare_starts);
	const struct saved_file *first = ret->tracks[0].file;
	vec_each(track, ret->tracks) {
		const struct saved_file *file = track->file;
		track->offset = round_down(file->header.started_at - first->header.started_at);
		if (track->offset > SAVED_MAX_TIME - file->length)
			return error_new(ERANGE,
					 "%s was recorded over two years after %s, by their hosts' "
					 "clocks; load them one at a time",
					 file->name, first->name);
		ret->length = MAX(ret->length, track->offset + file->length);
		ret->cpu_only |= file->header.cpu_only;
		note_host(ret, file->header.host);
		join_series(ret, track);
	}
	return NULL;
}

void playback_release(struct playback *playback)
{
	vec_each(track, playback->tracks)
		arrfree(track->tasks);
	arrfree(playback->tracks);
	error_destroy(TAKE(playback->error));
	encoder_reset(&playback->encoder);
	interval_release(&playback->next);
	strings_release(&playback->strings);
}

static void fail_as_too_large(struct playback *playback, const struct playback_track *track)
{
	if (!playback->error)
		playback->error = error_new(ERANGE,
					    "with %s there are more threads or time than can be "
					    "summed; load fewer files, or a part",
					    track->file->name);
}

// The series take turns at the numbers of threads and processes, so that none of them collide.
static uint32_t renumber(struct playback *playback, const struct playback_track *track,
			 uint32_t number)
{
	if (!number)
		return 0;
	uint64_t own = (uint64_t)(number - 1) * playback->series_count + track->series + 1;
	if (own > UINT32_MAX)
		fail_as_too_large(playback, track);
	return (uint32_t)own;
}

// The part, in the time of @track's own file.
static struct span part_of(const struct playback *playback, const struct playback_track *track)
{
	return (struct span){ playback->part.start - track->offset,
			      playback->part.end - track->offset };
}

// What is left of @span in @part, counted from the start of that.
static struct span clip(struct span span, struct span part)
{
	span = span_overlap(span, part);
	return (struct span){ span.start - part.start, span.end - part.start };
}

static bool is_selected(const struct playback *playback, const struct playback_track *track,
			uint32_t number)
{
	if (!playback->thread_pattern)
		return true;
	const struct saved_thread *thread = batch_reader_find_thread(&track->file->batches, number);
	return thread && thread->is_selected;
}

// Returns whether to pass it on. As in a recorder, one whose new name does not match has ended.
static bool select_thread(struct playback *playback, const struct playback_track *track,
			  struct thread_status *status)
{
	struct saved_thread *thread =
		batch_reader_find_thread(&track->file->batches, status->thread);
	bool was_selected = thread->is_selected;
	thread->is_selected =
		task_matches(playback->thread_pattern, status->tid, status->name.text);
	playback->any_selected |= thread->is_selected;
	if (thread->is_selected)
		thread->selected_as = status->name;
	else
		status->state = 'X';
	status->name = thread->selected_as;
	return was_selected || thread->is_selected;
}

static void add_thread(struct playback *playback, const struct playback_track *track,
		       struct thread_status status)
{
	if (playback->thread_pattern && !select_thread(playback, track, &status))
		return;
	status.thread = renumber(playback, track, status.thread);
	status.process = renumber(playback, track, status.process);
	status.host = track->file->header.host;
	if (playback->hides_commands)
		status.command = NULL;
	arrput(playback->next.threads, status);
}

static void add_living_threads(struct playback *playback, const struct playback_track *track)
{
	hash_each(thread, track->file->batches.threads) {
		if (thread->status.state != 'X')
			add_thread(playback, track, thread->status);
	}
}

static void add_charges(struct playback *playback, const struct playback_track *track)
{
	struct span part = part_of(playback, track);
	vec_each(read, track->file->batches.interval.charges) {
		struct charge charge = { renumber(playback, track, read->thread), read->stack,
					 weight_within(read->weight, read->span, part),
					 clip(read->span, part) };
		if (playback->cpu_only)
			charge.weight.wall = charge.weight.cpu;
		if (!charge.weight.wall || !is_selected(playback, track, read->thread))
			continue;
		weight_add(&playback->total, charge.weight);
		if (playback->total.cpu > SAVED_MAX_TIME || playback->total.wall > MAX_TOTAL_WALL) {
			fail_as_too_large(playback, track);
			return;
		}
		arrput(playback->next.charges, charge);
	}
}

static void add_stalls(struct playback *playback, const struct playback_track *track)
{
	struct span part = part_of(playback, track);
	vec_each(read, track->file->batches.interval.stalls) {
		struct recorded_stall stall = *read;
		stall.thread = renumber(playback, track, stall.thread);
		stall.holder = is_selected(playback, track, stall.holder)
				       ? renumber(playback, track, stall.holder)
				       : 0;
		stall.is_open &= saved_file_has_more(track->file);
		stall.is_cut |= !stall.is_open && (read->is_open || read->span.end > part.end);
		// The next file has all of it.
		if (track->is_continued && read->is_cut && read->span.end <= part.end) {
			stall.is_open = true;
			stall.is_cut = false;
		}
		stall.span.start -= stall.earlier;
		stall.held.start -= stall.held_earlier;
		stall.span = clip(stall.span, part);
		stall.held = clip(stall.held, part);
		if (span_length(stall.span) && is_selected(playback, track, read->thread))
			arrput(playback->next.stalls, stall);
	}
}

static void note_tasks(struct playback *playback, struct playback_track *track)
{
	const struct interval *read = &track->file->batches.interval;
	vec_clear(track->tasks);
	vec_each(summary, read->tasks) {
		arrput(track->tasks, *summary);
		arrlast(track->tasks).process = renumber(playback, track, summary->process);
	}
	playback->next.lists_tasks = true;
}

// Of what a count has grown by in @batch, the share of @part.
static uint64_t growth_within(uint64_t before, uint64_t after, struct span batch, struct span part)
{
	return after > before ? (uint64_t)span_part_within(batch, (int64_t)(after - before), part)
			      : 0;
}

// A file counts the samples of all its threads, so the selected ones get theirs by their time.
static uint64_t count_selected(const struct playback *playback, const struct playback_track *track,
			       uint64_t samples)
{
	if (!playback->thread_pattern)
		return samples;
	double all = 0, selected = 0;
	vec_each(charge, track->file->batches.interval.charges) {
		double time =
			charge->stack->state == STACK_QUEUED ? 0 : (double)charge->weight.wall;
		all += time;
		selected += is_selected(playback, track, charge->thread) ? time : 0;
	}
	return all > 0 ? (uint64_t)((double)samples * (selected / all) + 0.5) : 0;
}

static void note_stats(struct playback *playback, struct playback_track *track,
		       const struct recording_stats *before)
{
	struct recording_stats stats = track->file->batches.interval.stats;
	struct span batch = { before->elapsed, stats.elapsed };
	struct span part = part_of(playback, track);
	uint64_t samples = growth_within(before->samples, stats.samples, batch, part);
	stats.samples = track->stats.samples + count_selected(playback, track, samples);
	stats.lost = track->stats.lost + growth_within(before->lost, stats.lost, batch, part);
	uint64_t gap = growth_within((uint64_t)before->unrecorded, (uint64_t)stats.unrecorded,
				     batch, part);
	playback->unrecorded = MIN(playback->unrecorded + (int64_t)gap, SAVED_MAX_TIME);
	stats_copy_strings(&stats, &playback->strings);
	track->stats = stats;
}

// Where its next batch starts in the sum; NEVER if it has none.
static int64_t position_of(const struct playback_track *track)
{
	return saved_file_has_more(track->file)
		       ? track->offset + track->file->batches.interval.stats.elapsed
		       : NEVER;
}

// Returns whether the batch starts before the part ends. Later ones may still have late charges.
static bool read_batch(struct playback *playback, struct playback_track *track)
{
	const struct interval *read = &track->file->batches.interval;
	struct recording_stats before = read->stats;
	struct span part = part_of(playback, track);
	struct error *error = saved_file_read(track->file);
	if (error) {
		playback->error = error;
		return false;
	}
	playback->reached = MAX(playback->reached, track->offset + read->stats.elapsed);
	playback->next.new_epoch |= read->new_epoch;
	for (size_t i = 0; read->new_epoch && i < arrlenu(track->tasks); i++)
		track->tasks[i].stack = NULL;
	bool is_due = before.elapsed < part.end;
	if (is_due && read->lists_tasks)
		note_tasks(playback, track);
	if (read->stats.elapsed <= part.start && read->stats.elapsed + track->offset > 0)
		return is_due;
	if (is_due) {
		if (!track->has_begun)
			add_living_threads(playback, track);
		track->has_begun = true;
		vec_each(status, read->threads)
			add_thread(playback, track, *status);
		note_stats(playback, track, &before);
	}
	add_charges(playback, track);
	// Without the waits, every holder would seem to have been running all the time.
	if (!playback->cpu_only)
		add_stalls(playback, track);
	return is_due;
}

// Read the next batch of each file that is due. Returns whether there is anything to pass on.
static bool read_step(struct playback *playback)
{
	int64_t first = NEVER;
	vec_each(track, playback->tracks)
		first = MIN(first, position_of(track));
	playback->unrecorded += span_length(
		span_overlap((struct span){ playback->reached, first }, playback->part));
	bool is_due = false;
	playback->has_ended = true;
	vec_each(track, playback->tracks) {
		if (!playback->error && position_of(track) < first + STEP)
			is_due |= read_batch(playback, track);
		playback->has_ended &= position_of(track) == NEVER;
	}
	return (is_due && playback->reached > playback->part.start) ||
	       arrlen(playback->next.charges) || arrlen(playback->next.stalls);
}

static void add_stats(struct recording_stats *sum, const struct recording_stats *stats)
{
	sum->processes += stats->processes;
	sum->samples += stats->samples;
	sum->lost += stats->lost;
	sum->methods |= stats->methods;
	sum->longest_pause = MAX(sum->longest_pause, stats->longest_pause);
	sum->shortest_stall = MAX(sum->shortest_stall, stats->shortest_stall);
	sum->deadlocked += stats->deadlocked;
	sum->behind_deadlock += stats->behind_deadlock;
	sum->cpu_quota = MAX(sum->cpu_quota, stats->cpu_quota);
	sum->rationed |= stats->rationed;
	sum->target_exited &= stats->target_exited;
	sum->has_exit_status = false;
	sum->approximate = sum->approximate ?: stats->approximate;
	sum->biased = sum->biased ?: stats->biased;
	sum->warning = sum->warning ?: stats->warning;
}

// From a @sum with both @track and the file that it continues.
static void drop_repeats(struct recording_stats *sum, const struct playback_track *track)
{
	const struct recording_stats *before = &track->continues->stats;
	sum->processes -= MIN(track->file->header.carried_processes, track->stats.processes);
	sum->deadlocked -= before->deadlocked;
	sum->behind_deadlock -= before->behind_deadlock;
}

static struct recording_stats sum_stats(const struct playback *playback)
{
	struct recording_stats sum = { 0 };
	int64_t period = 0;
	bool any = false;
	vec_each(track, playback->tracks) {
		period = MAX(period, track->file->header.period);
		if (track->has_begun && any)
			add_stats(&sum, &track->stats);
		else if (track->has_begun)
			sum = track->stats;
		if (track->has_begun && track->continues && track->continues->has_begun)
			drop_repeats(&sum, track);
		any |= track->has_begun;
	}
	sum.period = period;
	sum.hosts = playback->hosts ?: "";
	sum.cpu_only = playback->cpu_only;
	if (sum.cpu_only)
		sum.shortest_stall = 0;
	sum.started_at = playback->tracks[0].file->header.started_at + playback->part.start;
	sum.elapsed = MAX(MIN(playback->reached, playback->part.end) - playback->part.start, 0);
	sum.unrecorded = MIN(playback->unrecorded, sum.elapsed);
	sum.finished = playback->has_ended;
	return sum;
}

static void begin_epoch(struct playback *playback)
{
	encoder_reset(&playback->encoder);
	playback->encoder.sites_are_named = true;
	playback->encoder.number_of_stack = number_of_stack;
	vec_each(track, playback->tracks) {
		vec_each(saved, track->file->batches.stacks)
			(*saved)->number = 0;
		if (track->has_begun && playback->reached <= playback->part.end)
			add_living_threads(playback, track);
	}
}

static int compare_ends(const void *left, const void *right)
{
	const struct recorded_stall *a = left;
	const struct recorded_stall *b = right;
	int order = COMPARE(a->span.end, b->span.end);
	return order ? order : COMPARE(a->thread, b->thread);
}

static struct batch encode(struct playback *playback)
{
	struct interval *next = &playback->next;
	struct encoder *encoder = &playback->encoder;
	if (next->new_epoch || !encoder->epoch_begun)
		begin_epoch(playback);
	struct batch batch =
		batch_encode(encoder, next->charges, next->threads, sum_stats(playback));
	vec_sort(next->stalls, compare_ends);
	batch_encode_stalls(encoder, &batch, next->stalls);
	for (size_t i = 0; next->lists_tasks && i < arrlenu(playback->tracks); i++)
		batch_encode_tasks(encoder, &batch, playback->tracks[i].tasks);
	return batch;
}

// So that a sum of many files needs only the memory of those that overlap.
static void finish_step(struct playback *playback)
{
	vec_clear(playback->next.threads);
	vec_each(track, playback->tracks) {
		if (position_of(track) == NEVER && track->file->blocks.fd >= 0) {
			arrfree(track->tasks);
			saved_file_close(track->file);
		}
	}
}

static bool take(void *context, struct batch *ret)
{
	struct playback *playback = context;
	if (playback->has_ended || playback->error)
		return false;
	while (!read_step(playback) && !playback->has_ended && !playback->error)
		finish_step(playback);
	if (!playback->error && playback->has_ended && playback->thread_pattern &&
	    !playback->any_selected)
		playback->error = error_new(
			ESRCH,
			"no thread of %s matches '%s'; load it without --thread to list them",
			arrlen(playback->tracks) > 1 ? "the sum" : playback->tracks[0].file->name,
			playback->thread_pattern);
	if (playback->error)
		return false;
	*ret = encode(playback);
	interval_clear(&playback->next);
	finish_step(playback);
	return true;
}

struct batch_source playback_source(struct playback *playback)
{
	return (struct batch_source){ playback, -1, take };
}
