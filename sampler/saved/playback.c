#include "sampler/saved/playback.h"

#include "resolve/base/scoped.h"
#include "sampler/saved/track.h"

// Files whose next batches start this close together are read as one batch.
#define STEP (125 * MILLISECOND)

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

// Where its next batch starts in the sum; NEVER if it has none.
static int64_t position_of(const struct playback_track *track)
{
	return saved_file_has_more(track->file)
		       ? track->offset + track->file->batches.interval.stats.elapsed
		       : NEVER;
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
			is_due |= track_read_batch(playback, track);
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
			track_add_living_threads(playback, track);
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
