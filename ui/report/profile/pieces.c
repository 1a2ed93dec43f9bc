#include "ui/report/profile/pieces.h"

#include "resolve/base/containers.h"

struct latest_piece {
	struct piece_key key;
	size_t index;
	UT_hash_handle hh;
};

// Whether it is one unbroken wait, as far as the rounding of spans lets that be seen.
static bool is_solid(const struct piece *piece)
{
	return !piece->weight.cpu &&
	       llabs(piece->weight.wall - span_length(piece->span)) <= 2 * SPAN_GRAIN;
}

static bool try_merge(struct piece *last, const struct piece *piece, int64_t step)
{
	struct piece sum = { last->key, span_union(last->span, piece->span), last->weight };
	weight_add(&sum.weight, piece->weight);
	bool in_one_step = sum.span.start / step == (sum.span.end - 1) / step;
	bool continues = last->span.end == piece->span.start && is_solid(last) && is_solid(piece) &&
			 is_solid(&sum);
	if (in_one_step || continues)
		*last = sum;
	return in_one_step || continues;
}

// Charges come nearly in order of time, so only the latest of its key is worth a look.
static void merge_or_append(struct pieces *pieces, const struct piece *piece)
{
	struct latest_piece *latest;
	HASH_FIND(hh, pieces->latest, &piece->key, sizeof(piece->key), latest);
	if (!latest) {
		latest = XNEW(struct latest_piece);
		latest->key = piece->key;
		HASH_ADD(hh, pieces->latest, key, sizeof(latest->key), latest);
	} else if (try_merge(&pieces->all[latest->index], piece, pieces->step)) {
		return;
	}
	latest->index = arrlenu(pieces->all);
	arrput(pieces->all, *piece);
}

// Each is a multiple of the one before: 0.1, 0.2, 1, 5, 25, 125, 250 and 500 ms, 1, 2, 4 s...
static int64_t next_step(int64_t step)
{
	return step * (step > SPAN_GRAIN && step < 125 * MILLISECOND ? 5 : 2);
}

void pieces_add(struct pieces *pieces, const struct piece *piece)
{
	merge_or_append(pieces, piece);
	while (arrlenu(pieces->all) - HASH_COUNT(pieces->latest) > pieces->spare) {
		struct pieces coarser = { .step = next_step(pieces->step), .spare = pieces->spare };
		vec_each(old, pieces->all)
			merge_or_append(&coarser, old);
		pieces_release(pieces);
		*pieces = coarser;
	}
}

void pieces_release(struct pieces *pieces)
{
	hash_release(pieces->latest, free);
	arrfree(pieces->all);
}
