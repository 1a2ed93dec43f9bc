#include "ui/report/profile/path_sequence.h"

#include "sampler/profile/time_order.h"

// A sequence is built from its end, so that what the timeline lacks is left over for its start.
struct sequence {
	struct path_index left; // What the tally has, and the sequence does not have yet.
	struct path_share *reversed; // A vector.
};

bool sequence_is_too_long(const struct tally *tally)
{
	size_t count = 0;
	vec_each(track, tally->snapshot->timeline.tracks) {
		if (!tally_holds_track(tally, track))
			continue;
		vec_each(chunk, track->chunks) {
			if (span_length(span_overlap((*chunk)->bounds, tally_span(tally))))
				count += (*chunk)->count;
		}
	}
	return count > SEQUENCE_MAX_CHARGES;
}

static void take(struct sequence *sequence, uint32_t thread, const struct stack *stack,
		 struct weight weight)
{
	struct path_share *left = path_index_find(&sequence->left, thread, stack);
	if (!left)
		return;
	struct path_share share = *left;
	share.weight = (struct weight){ MIN(weight.cpu, left->weight.cpu),
					MIN(weight.wall, left->weight.wall) };
	weight_add(&left->weight, (struct weight){ -share.weight.cpu, -share.weight.wall });
	arrput(sequence->reversed, share);
}

static int compare_paths_reversed(const void *left, const void *right)
{
	return COMPARE(((const struct path_share *)right)->path,
		       ((const struct path_share *)left)->path);
}

// Sum what was taken from @first on by path, since it has no order of time.
static void end_step(struct sequence *sequence, size_t first)
{
	struct path_share *shares = sequence->reversed;
	if (first == arrlenu(shares))
		return;
	qsort(shares + first, arrlenu(shares) - first, sizeof(*shares), compare_paths_reversed);
	size_t kept = first + 1;
	for (size_t i = kept; i < arrlenu(shares); i++) {
		if (shares[i].path == shares[kept - 1].path)
			weight_add(&shares[kept - 1].weight, shares[i].weight);
		else
			shares[kept++] = shares[i];
	}
	arrsetlen(sequence->reversed, kept);
}

static void take_steps(struct sequence *sequence, const struct track **tracks, struct span span)
{
	int64_t step = span_length(span) / SEQUENCE_STEPS + 1;
	struct charge *charges = NULL;
	for (int64_t end = span.end; end > span.start; end -= step) {
		vec_clear(charges);
		vec_each(track, tracks)
			track_sum(*track, (struct span){ MAX(end - step, span.start), end },
				  &charges);
		size_t first = arrlenu(sequence->reversed);
		vec_each(charge, charges)
			take(sequence, charge->thread, charge->stack, charge->weight);
		end_step(sequence, first);
	}
	arrfree(charges);
}

static void take_slices(struct sequence *sequence, const struct track *track, struct span span)
{
	struct timed_charge *slices = track_in_order(track, span);
	for (size_t i = arrlenu(slices); i--;)
		take(sequence, track->status.thread, slices[i].stack, slices[i].weight);
	arrfree(slices);
}

// Takes the vector @tracks.
static struct path_share *finish(struct sequence *sequence, const struct track **tracks,
				 bool in_steps)
{
	struct span span = tally_span(sequence->left.tally);
	if (arrlen(tracks) == 1 && !in_steps)
		take_slices(sequence, tracks[0], span);
	else
		take_steps(sequence, tracks, span);
	arrfree(tracks);
	size_t first = arrlenu(sequence->reversed);
	vec_each(share, sequence->left.shares) {
		if (share->weight.wall || share->weight.cpu)
			arrput(sequence->reversed, *share);
	}
	end_step(sequence, first);
	path_index_release(&sequence->left);
	struct path_share *shares = NULL;
	for (size_t i = arrlenu(sequence->reversed); i--;) {
		const struct path_share *share = &sequence->reversed[i];
		if (shares && arrlast(shares).path == share->path)
			weight_add(&arrlast(shares).weight, share->weight);
		else
			arrput(shares, *share);
	}
	arrfree(sequence->reversed);
	return shares;
}

struct path_share *sequence_of_all(const struct path_index *index)
{
	const struct tally *tally = index->tally;
	struct sequence sequence = { .left.tally = tally };
	vec_each(share, index->shares)
		arrput(sequence.left.shares, *share);
	const struct track **tracks = NULL;
	vec_each(track, tally->snapshot->timeline.tracks) {
		if (tally_holds_track(tally, track))
			arrput(tracks, track);
	}
	return finish(&sequence, tracks, sequence_is_too_long(tally));
}

struct path_share *sequence_of_thread(const struct path_index *index,
				      const struct thread_time *thread, bool in_steps)
{
	const struct tally *tally = index->tally;
	struct sequence sequence = { .left = path_index_of_thread(index, thread) };
	const struct timeline *timeline = &tally->snapshot->timeline;
	const struct track **tracks = NULL;
	if (thread && timeline_find(timeline, thread->status->thread))
		arrput(tracks, timeline_find(timeline, thread->status->thread));
	for (size_t i = 0; !thread && i < arrlenu(timeline->tracks); i++) {
		if (!tally_thread(tally, timeline->tracks[i].status.thread))
			arrput(tracks, &timeline->tracks[i]);
	}
	return finish(&sequence, tracks, in_steps);
}
