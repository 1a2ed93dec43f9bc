#include "sampler/saved/snapshot_writer.h"

#define BATCH_LENGTH SECOND
#define BATCHES_AT_ONCE 60 // Each pass over the timeline fills this many.

struct snapshot_writing {
	const struct profile_snapshot *snapshot;
	struct writer *writer;
	struct span whole; // What is written, which then counts from its own start.
	struct span timed; // The part of that which the timeline has.
	int64_t shortest_stall;
	int64_t empty; // The time so far without any charge, as between the files of a sum.
};

static struct span shifted(const struct snapshot_writing *writing, struct span span)
{
	return (struct span){ span.start - writing->whole.start, span.end - writing->whole.start };
}

static struct recording_stats stats_at(const struct snapshot_writing *writing, int64_t time)
{
	struct recording_stats stats = writing->snapshot->stats;
	struct span all = { 0, stats.elapsed };
	struct span part = { writing->whole.start, time };
	stats.samples = (uint64_t)span_part_within(all, (int64_t)stats.samples, part);
	stats.lost = (uint64_t)span_part_within(all, (int64_t)stats.lost, part);
	if (part.start || time < all.end)
		stats.unrecorded = MIN(stats.unrecorded, writing->empty);
	stats.started_at += part.start;
	stats.elapsed = span_length(part);
	stats.shortest_stall = writing->shortest_stall;
	if (time < all.end) {
		stats.target_exited = stats.has_exit_status = false;
		stats.deadlocked = stats.behind_deadlock = 0;
	}
	return stats;
}

// One that goes on past @batch is open, as in a recorder's batches, so that a reader explains it.
static void add_stalls(const struct snapshot_writing *writing, struct span batch,
		       struct interval *interval)
{
	struct span so_far = { writing->timed.start, batch.end };
	vec_each(stall, writing->snapshot->stalls) {
		if (stall->span.start < so_far.start ||
		    !span_length(span_overlap(stall->span, batch)))
			continue;
		bool is_open = stall->span.end > batch.end && batch.end < writing->whole.end;
		struct recorded_stall saved = {
			.thread = stall->thread.number,
			.kind = stall->kind,
			.is_open = is_open,
			.is_cut = !is_open && (stall->is_open || stall->span.end > batch.end),
			.span = shifted(writing, span_overlap(stall->span, so_far)),
			.stack = stall->stack,
			.wait = stall->wait,
			.holder = stall->holder.number,
			.held = shifted(writing, span_overlap(stall->held, so_far))
		};
		arrput(interval->stalls, saved);
	}
}

static void write_batch(const struct snapshot_writing *writing, struct span batch,
			struct interval *interval)
{
	const struct profile_snapshot *snapshot = writing->snapshot;
	add_stalls(writing, batch, interval);
	interval->stats = stats_at(writing, batch.end);
	if (batch.end >= snapshot->stats.elapsed) {
		vec_each(thread, snapshot->threads)
			arrput(interval->threads, thread->status);
		vec_each(summary, snapshot->tasks)
			arrput(interval->tasks, *summary);
		interval->lists_tasks = arrlen(snapshot->tasks);
	}
	writer_add(writing->writer, interval);
	interval_release(interval);
}

// Only its last status is known. Until its time is written, it must not count as ended.
static struct thread_status while_alive(struct thread_status status)
{
	status.state = 'S';
	status.stack = NULL;
	status.wait = (struct wait){ 0 };
	status.deadlocked = false;
	return status;
}

static int compare_keys(const void *left, const void *right)
{
	const struct charge *a = left;
	const struct charge *b = right;
	int order = COMPARE(a->thread, b->thread);
	return order ? order : COMPARE((uintptr_t)a->stack, (uintptr_t)b->stack);
}

static void subtract(struct charge *sums, struct charge timed)
{
	struct charge *sum = bsearch(&timed, sums, arrlenu(sums), sizeof(*sums), compare_keys);
	// The sums keep fewer threads apart than the timeline does.
	timed.thread = OTHER_THREADS;
	sum = sum ?: bsearch(&timed, sums, arrlenu(sums), sizeof(*sums), compare_keys);
	if (sum)
		weight_add(&sum->weight, (struct weight){ -timed.weight.cpu, -timed.weight.wall });
}

// One batch of the sums, less what the timeline has of them.
static void write_earlier(const struct snapshot_writing *writing)
{
	const struct profile_snapshot *snapshot = writing->snapshot;
	struct span batch = { writing->whole.start, writing->timed.start };
	struct charge *sums = NULL;
	vec_each(charge, snapshot->charges[WINDOW_WHOLE])
		arrput(sums, *charge);
	vec_sort(sums, compare_keys);
	struct charge *timed = NULL;
	for (size_t i = 0; sums && i < arrlenu(snapshot->timeline.tracks); i++) {
		track_sum(&snapshot->timeline.tracks[i], writing->timed, &timed);
		vec_each(charge, timed)
			subtract(sums, *charge);
		vec_clear(timed);
	}
	arrfree(timed);
	struct interval interval = { 0 };
	vec_each(sum, sums) {
		sum->span = shifted(writing, batch);
		if (sum->weight.wall > 0)
			arrput(interval.charges, *sum);
	}
	arrfree(sums);
	vec_each(thread, snapshot->threads)
		arrput(interval.threads, while_alive(thread->status));
	write_batch(writing, batch, &interval);
}

static int64_t end_of(const struct track *track)
{
	int64_t end = 0;
	vec_each(chunk, track->chunks)
		end = MAX(end, (*chunk)->bounds.end);
	return end;
}

// The batch @index of a @pass.
static struct span batch_of(struct span pass, int64_t index)
{
	int64_t start = pass.start + index * BATCH_LENGTH;
	return span_overlap((struct span){ start, start + BATCH_LENGTH }, pass);
}

static void add_track(const struct snapshot_writing *writing, const struct track *track,
		      struct span pass, struct interval *intervals)
{
	const struct profile_thread *known =
		threads_find(writing->snapshot->threads, track->status.thread);
	struct thread_status last = known ? known->status : track->status;
	int64_t end = last.state == 'X' ? end_of(track) : NEVER;
	struct track_reader reader = { .track = track, .span = pass };
	for (const struct timed_charge *read; (read = track_read(&reader));) {
		for (int64_t i = (read->span.start - pass.start) / BATCH_LENGTH;
		     pass.start + i * BATCH_LENGTH < read->span.end; i++) {
			struct span batch = batch_of(pass, i);
			struct interval *interval = &intervals[i];
			struct charge charge = { last.thread, read->stack,
						 weight_within(read->weight, read->span, batch),
						 shifted(writing,
							 span_overlap(read->span, batch)) };
			bool is_listed = interval->charges &&
					 arrlast(interval->charges).thread == last.thread;
			if (!is_listed && last.thread != OTHER_THREADS)
				arrput(interval->threads,
				       end <= batch.end ? last : while_alive(last));
			arrput(interval->charges, charge);
		}
	}
}

static void write_pass(struct snapshot_writing *writing, struct span pass)
{
	struct interval *intervals = XCNEWVEC(struct interval, BATCHES_AT_ONCE);
	vec_each(track, writing->snapshot->timeline.tracks)
		add_track(writing, track, pass, intervals);
	for (int64_t i = 0; i < BATCHES_AT_ONCE && span_length(batch_of(pass, i)); i++) {
		writing->empty += intervals[i].charges ? 0 : span_length(batch_of(pass, i));
		if (intervals[i].charges || batch_of(pass, i).end == writing->whole.end)
			write_batch(writing, batch_of(pass, i), &intervals[i]);
	}
	free(intervals);
}

// A profile keeps only the longest stalls, once it has seen many.
static int64_t find_shortest_stall(const struct profile_snapshot *snapshot)
{
	int64_t shortest = snapshot->stats.shortest_stall;
	return arrlen(snapshot->stalls) < STALLS_KEPT
		       ? shortest
		       : MAX(shortest, span_length(snapshot->stalls[STALLS_KEPT - 1].span));
}

void snapshot_write_recording(const struct profile_snapshot *snapshot, struct span span,
			      struct writer *writer)
{
	const struct recording_stats *stats = &snapshot->stats;
	if (!span_length(span))
		span = (struct span){ stats->elapsed - stats->unrecorded -
					      snapshot->lengths[WINDOW_WHOLE],
				      stats->elapsed };
	struct span whole = { span.start / SPAN_GRAIN * SPAN_GRAIN,
			      MAX(roundup(span.end, SPAN_GRAIN), SPAN_GRAIN) };
	struct span timed = { roundup(snapshot->timeline.span.start, SPAN_GRAIN), whole.end };
	struct snapshot_writing writing = {
		snapshot, writer, whole, span_overlap(timed, whole), find_shortest_stall(snapshot),
		0
	};
	if (writing.timed.start > whole.start || !span_length(writing.timed))
		write_earlier(&writing);
	const int64_t step = BATCHES_AT_ONCE * BATCH_LENGTH;
	for (int64_t time = writing.timed.start; time < whole.end; time += step)
		write_pass(&writing, (struct span){ time, MIN(time + step, whole.end) });
	writer_finish(writer);
}
