#include "sampler/saved/track.h"

#include <errno.h>

#define MAX_TOTAL_WALL (INT64_MAX / 4)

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

void track_add_living_threads(struct playback *playback, const struct playback_track *track)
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

bool track_read_batch(struct playback *playback, struct playback_track *track)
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
			track_add_living_threads(playback, track);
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
