#include "sampler/record/backlog.h"

#include "resolve/base/containers.h"

#define MAX_JOINED_PERIODS 10
#define CRUMBS_PER_PERIOD 4 // Less time than a crumb may be spread over any span.
// Every sample searches the backlog, where short waits would pile up at a high rate.
#define FEW_PIECES 32
#define LARGE_CRUMB (2 * MILLISECOND)

static bool is_unbroken(const struct piece *piece)
{
	return piece->amount == span_length(piece->span);
}

bool piece_can_join(const struct piece *earlier, const struct piece *later, int64_t period)
{
	int64_t amount = earlier->amount + later->amount;
	int64_t length = span_length(span_union(earlier->span, later->span));
	int64_t gap = length - span_length(earlier->span) - span_length(later->span);
	if (amount <= period / CRUMBS_PER_PERIOD ||
	    (!gap && is_unbroken(earlier) && is_unbroken(later)))
		return true;
	if ((is_unbroken(earlier) && earlier->amount > period) ||
	    (is_unbroken(later) && later->amount > period))
		return false;
	return gap < period && length <= MAX_JOINED_PERIODS * period;
}

void backlog_add(struct piece **backlog, struct piece piece, int64_t period)
{
	if (piece.amount <= 0)
		return;
	size_t after = arrlenu(*backlog);
	while (after && (*backlog)[after - 1].debt != piece.debt)
		after--;
	struct piece *last = after ? &(*backlog)[after - 1] : NULL;
	if (last &&
	    (piece_can_join(last, &piece, period) ||
	     (arrlen(*backlog) > FEW_PIECES && last->amount + piece.amount <= LARGE_CRUMB))) {
		last->amount += piece.amount;
		last->span = span_union(last->span, piece.span);
	} else {
		arrput(*backlog, piece);
	}
}

void backlog_transfer(struct piece *backlog, const void *from, const void *to)
{
	vec_each(piece, backlog) {
		if (piece->debt == from)
			piece->debt = to;
	}
}

struct piece backlog_sum(const struct piece *backlog, const void *debt)
{
	struct piece sum = { .debt = debt };
	vec_each(piece, backlog) {
		if (piece->debt != debt)
			continue;
		sum.span = sum.amount ? span_union(sum.span, piece->span) : piece->span;
		sum.amount += piece->amount;
	}
	return sum;
}

struct piece backlog_take(struct piece *backlog, const void *debt, int64_t amount)
{
	size_t index = 0;
	while (backlog[index].debt != debt)
		index++;
	struct piece *oldest = &backlog[index];
	struct piece taken = *oldest;
	if (amount >= oldest->amount) {
		arrdel(backlog, index);
		return taken;
	}
	taken.amount = amount;
	taken.span.end =
		taken.span.start + time_scale(span_length(taken.span), amount, oldest->amount);
	oldest->amount -= amount;
	oldest->span.start = taken.span.end;
	return taken;
}

void backlog_drop(struct piece *backlog, const void *debt)
{
	for (size_t i = arrlenu(backlog); i--;) {
		if (backlog[i].debt == debt)
			arrdel(backlog, i);
	}
}

void backlog_split(struct piece **backlog, struct span tail, const void *debt)
{
	vec_each(piece, *backlog) {
		if (piece->span.end != tail.end || !is_unbroken(piece))
			continue;
		// The wait keeps a piece, since the ledger may leave it some of the time.
		tail.start = MAX(tail.start, piece->span.start + 1);
		piece->span.end = tail.start;
		piece->amount = span_length(piece->span);
		if (span_length(tail) > 0)
			arrput(*backlog, ((struct piece){ debt, span_length(tail), tail }));
		return;
	}
}
