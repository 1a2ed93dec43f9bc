#include "sampler/profile/track.h"

#include "sampler/profile/stack_table.h"

#define COARSENED_AT_ONCE 16384 // Charges. It bounds the memory that coarsening needs.

static void pack_newest(struct track *track)
{
	if (!arrlen(track->unpacked))
		return;
	arrput(track->chunks, chunk_pack(track->unpacked, arrlenu(track->unpacked)));
	track->packed_bytes += arrlast(track->chunks)->size;
	vec_clear(track->unpacked);
}

// Whether the two can be one without moving any time, as the parts of a long wait can.
static bool continues(const struct timed_charge *last, const struct timed_charge *next)
{
	return last->stack == next->stack && last->activity == next->activity &&
	       llabs(last->span.end - next->span.start) <= SPAN_GRAIN &&
	       timed_charge_fills_span(last) && timed_charge_fills_span(next);
}

void track_add(struct track *track, const struct timed_charge *charge)
{
	if (arrlen(track->unpacked) && continues(&arrlast(track->unpacked), charge)) {
		timed_charge_merge(&arrlast(track->unpacked), charge);
		return;
	}
	if (arrlen(track->unpacked) == CHUNK_CHARGES)
		pack_newest(track);
	arrput(track->unpacked, *charge);
}

void track_close(struct track *track)
{
	pack_newest(track);
	arrfree(track->unpacked);
}

struct track track_copy(const struct track *track)
{
	struct track copy = { .status = track->status };
	arrsetcap(copy.chunks, arrlenu(track->chunks) + 1);
	vec_each(chunk, track->chunks)
		arrput(copy.chunks, chunk_hold(*chunk));
	if (arrlen(track->unpacked))
		arrput(copy.chunks, chunk_pack(track->unpacked, arrlenu(track->unpacked)));
	return copy;
}

void track_absorb(struct track *track, struct track *from)
{
	track_close(from);
	vec_each(chunk, from->chunks)
		arrput(track->chunks, *chunk);
	track->packed_bytes += from->packed_bytes;
	arrfree(from->chunks);
	from->packed_bytes = 0;
}

void track_drop_before(struct track *track, int64_t time)
{
	size_t kept = 0;
	vec_each(chunk, track->chunks) {
		if ((*chunk)->bounds.end > time) {
			track->chunks[kept++] = *chunk;
		} else {
			track->packed_bytes -= (*chunk)->size;
			chunk_drop(*chunk);
		}
	}
	if (track->chunks)
		arrsetlen(track->chunks, kept);
}

static int compare_in_steps(const void *left, const void *right, void *grain)
{
	const struct timed_charge *a = left, *b = right;
	int order = COMPARE(a->span.start / *(int64_t *)grain, b->span.start / *(int64_t *)grain);
	order = order ? order : COMPARE((uintptr_t)a->stack, (uintptr_t)b->stack);
	return order ? order : COMPARE(a->activity, b->activity);
}

// A charge that is longer than a step stays as it is, or it would smear the short ones.
static void add_coarsened(struct track *track, struct timed_charge *charges, int64_t grain)
{
	qsort_r(charges, arrlenu(charges), sizeof(*charges), compare_in_steps, &grain);
	struct timed_charge *sum = NULL;
	vec_each(charge, charges) {
		if (span_length(charge->span) > 2 * grain) {
			track_add(track, charge);
		} else if (sum && !compare_in_steps(sum, charge, &grain)) {
			timed_charge_merge(sum, charge);
		} else {
			if (sum)
				track_add(track, sum);
			sum = charge;
		}
	}
	if (sum)
		track_add(track, sum);
}

void track_coarsen(struct track *track, int64_t grain)
{
	track_close(track);
	struct track coarse = { .status = track->status };
	struct timed_charge *charges = NULL;
	vec_each(chunk, track->chunks) {
		chunk_unpack(*chunk, arraddnptr(charges, (*chunk)->count));
		chunk_drop(*chunk);
		if (arrlen(charges) >= COARSENED_AT_ONCE || chunk == &arrlast(track->chunks)) {
			add_coarsened(&coarse, charges, grain);
			vec_clear(charges);
		}
	}
	arrfree(charges);
	arrfree(track->chunks);
	track_close(&coarse);
	*track = coarse;
}

void track_replace_folded(struct track *track)
{
	vec_each(chunk, track->chunks)
		*chunk = chunk_replace_folded(*chunk);
	vec_each(charge, track->unpacked)
		charge->stack = stack_successor(charge->stack);
}

size_t track_bytes(const struct track *track)
{
	return track->packed_bytes + arrlenu(track->chunks) * sizeof(track->chunks[0]);
}

void track_release(struct track *track)
{
	vec_each(chunk, track->chunks)
		chunk_drop(*chunk);
	arrfree(track->chunks);
	arrfree(track->unpacked);
}

const struct timed_charge *track_read(struct track_reader *reader)
{
	for (;;) {
		while (reader->next < reader->count) {
			struct timed_charge *charge = &reader->charges[reader->next++];
			charge->weight = weight_within(charge->weight, charge->span, reader->span);
			charge->span = span_overlap(charge->span, reader->span);
			if (charge->weight.wall > 0)
				return charge;
		}
		if (reader->next_chunk == arrlenu(reader->track->chunks))
			return NULL;
		const struct chunk *chunk = reader->track->chunks[reader->next_chunk++];
		if (!span_length(span_overlap(chunk->bounds, reader->span)))
			continue;
		chunk_unpack(chunk, reader->charges);
		reader->next = 0;
		reader->count = chunk->count;
	}
}

struct stack_sum {
	struct charge charge;
	UT_hash_handle hh;
};

void track_sum(const struct track *track, struct span span, struct charge **sums)
{
	struct stack_sum *table = NULL;
	struct track_reader reader = { .track = track, .span = span };
	for (const struct timed_charge *charge; (charge = track_read(&reader));) {
		struct stack_sum *sum;
		HASH_FIND_PTR(table, &charge->stack, sum);
		if (!sum) {
			sum = XNEW(struct stack_sum);
			sum->charge =
				(struct charge){ track->status.thread, .stack = charge->stack };
			HASH_ADD_PTR(table, charge.stack, sum);
		}
		weight_add(&sum->charge.weight, charge->weight);
	}
	hash_each(sum, table)
		arrput(*sums, sum->charge);
	hash_release(table, free);
}

int64_t track_cpu(const struct track *track, struct span span)
{
	int64_t cpu = 0;
	vec_each(entry, track->chunks) {
		const struct chunk *chunk = *entry;
		struct span part = span_overlap(chunk->bounds, span);
		if (span_equal(part, chunk->bounds)) {
			cpu += chunk->cpu;
		} else if (span_length(part)) {
			struct timed_charge charges[CHUNK_CHARGES];
			chunk_unpack(chunk, charges);
			for (size_t i = 0; i < chunk->count; i++)
				cpu += span_part_within(charges[i].span, charges[i].weight.cpu,
							span);
		}
	}
	return cpu;
}
