#include "sampler/profile/timeline.h"

#define MIN_GRAIN (100 * MILLISECOND)
#define GRAIN_FACTOR 4
#define TRIM_INTERVAL (10 * SECOND)
#define BYTES_PER_TRIM 2048 // One charge may be added between two trims for this much of the bound.

// Where the thread's track is, or belongs.
static size_t find_index(const struct timeline *timeline, uint32_t thread)
{
	return vec_bisect(track, timeline->tracks, track->status.thread < thread);
}

struct track *timeline_find(const struct timeline *timeline, uint32_t thread)
{
	size_t index = find_index(timeline, thread);
	return index < arrlenu(timeline->tracks) && timeline->tracks[index].status.thread == thread
		       ? &timeline->tracks[index]
		       : NULL;
}

static void set_status(struct track *track, const struct thread_status *status)
{
	track->status = *status;
	track->status.command = NULL;
	track->status.wait = (struct wait){ 0 };
	track->status.stack = NULL;
}

static struct track *find_or_add(struct timeline *timeline, const struct thread_status *thread)
{
	static const struct thread_status others = { .thread = OTHER_THREADS,
						     .process_name.text = OTHER_THREADS_NAME,
						     .name.text = OTHER_THREADS_NAME };
	thread = thread ? thread : &others;
	struct track *track = timeline_find(timeline, thread->thread);
	if (track)
		return track;
	size_t index = find_index(timeline, thread->thread);
	vec_insert(timeline->tracks, index, (struct track){ 0 });
	set_status(&timeline->tracks[index], thread);
	return &timeline->tracks[index];
}

void timeline_add(struct timeline *timeline, const struct thread_status *thread,
		  const struct charge *charge)
{
	if (!timeline_is_kept(timeline))
		return;
	// A part of a recording may have been cut out anywhere.
	struct span span = { MAX(charge->span.start, 0) / SPAN_GRAIN * SPAN_GRAIN, 0 };
	span.end = roundup(MAX(charge->span.end, span.start + 1), SPAN_GRAIN);
	timeline->span.end = MAX(timeline->span.end, span.end);
	track_add(find_or_add(timeline, thread),
		  &(struct timed_charge){ span, charge->stack, charge->weight,
					  stack_activity(charge->stack, charge->weight.cpu) });
	timeline->added++;
}

void timeline_set_thread(struct timeline *timeline, const struct thread_status *status)
{
	struct track *track = timeline_find(timeline, status->thread);
	if (track)
		set_status(track, status);
	if (track && status->state == 'X')
		track_close(track);
}

size_t timeline_bytes(const struct timeline *timeline)
{
	size_t bytes = 0;
	vec_each(track, timeline->tracks)
		bytes += track_bytes(track);
	return bytes;
}

// Remove the tracks of threads that have ended, if they are empty or too many.
static void remove_ended(struct timeline *timeline)
{
	size_t ended = 0;
	vec_each(track, timeline->tracks)
		ended += track->status.state == 'X' && arrlen(track->chunks);
	size_t excess = ended > TIMELINE_MAX_ENDED ? ended - TIMELINE_MAX_ENDED / 2 : 0;
	if (excess)
		find_or_add(timeline, NULL);
	size_t kept = 0;
	vec_each(track, timeline->tracks) {
		if (track->status.state == 'X' && !arrlen(track->chunks)) {
			track_release(track);
		} else if (track->status.state == 'X' && excess) {
			track_absorb(&timeline->tracks[0], track);
			excess--;
		} else {
			timeline->tracks[kept++] = *track;
		}
	}
	if (timeline->tracks)
		arrsetlen(timeline->tracks, kept);
}

static void drop_before(struct timeline *timeline, int64_t time)
{
	timeline->span.start = MAX(timeline->span.start, time);
	vec_each(track, timeline->tracks)
		track_drop_before(track, time);
}

// Returns whether that has brought it down to @bytes.
static bool coarsen(struct timeline *timeline, size_t bytes)
{
	timeline->grain = MAX(timeline->grain, MIN_GRAIN);
	for (;; timeline->grain *= GRAIN_FACTOR) {
		vec_each(track, timeline->tracks)
			track_coarsen(track, timeline->grain);
		if (timeline_bytes(timeline) <= bytes || timeline->grain >= TIMELINE_MAX_GRAIN)
			return timeline_bytes(timeline) <= bytes;
	}
}

static void shrink(struct timeline *timeline)
{
	size_t bound = timeline->limits.bytes;
	if (timeline->limits.coarsens && !timeline->overflowed && coarsen(timeline, bound / 4 * 3))
		return;
	timeline->overflowed = true;
	while (timeline_bytes(timeline) > bound / 8 * 7 && span_length(timeline->span))
		drop_before(timeline, timeline->span.start + span_length(timeline->span) / 16 + 1);
}

void timeline_advance(struct timeline *timeline, int64_t now)
{
	if (!timeline_is_kept(timeline))
		return;
	struct span *span = &timeline->span;
	span->end = MAX(span->end, now);
	span->start = MAX(span->start, span->end - timeline->limits.length);
	bool ages = timeline->limits.length != NEVER && now - timeline->trimmed_at >= TRIM_INTERVAL;
	if (!ages && timeline->added < timeline->limits.bytes / BYTES_PER_TRIM)
		return;
	timeline->added = 0;
	timeline->trimmed_at = now;
	if (ages)
		drop_before(timeline, span->start);
	if (timeline_bytes(timeline) > timeline->limits.bytes)
		shrink(timeline);
	remove_ended(timeline);
}

void timeline_replace_folded(struct timeline *timeline)
{
	vec_each(track, timeline->tracks)
		track_replace_folded(track);
}

void timeline_reset(struct timeline *timeline)
{
	timeline_release(timeline);
	*timeline = (struct timeline){ .limits = timeline->limits,
				       .span = { timeline->span.end, timeline->span.end } };
}

struct timeline timeline_copy(const struct timeline *timeline)
{
	struct timeline copy = *timeline;
	copy.tracks = NULL;
	vec_each(track, timeline->tracks)
		arrput(copy.tracks, track_copy(track));
	return copy;
}

void timeline_release(struct timeline *timeline)
{
	vec_each(track, timeline->tracks)
		track_release(track);
	arrfree(timeline->tracks);
}
