#include "sampler/record/wake_delay.h"

#include "resolve/base/containers.h"

#define ROUNDS 2 // The second shares out what some could not take.
#define MAX_EVEN_SHARES 2
#define USUAL_GROWTH 32 // With each longer wait, the usual length grows by at most this part.

void ended_waits_note_length(struct ended_waits *waits, int64_t length)
{
	int64_t usual = waits->usual_length;
	waits->usual_time += MIN(length, usual);
	waits->usual_length = !usual	       ? length
			      : length < usual ? (length + usual) / 2
					       : MIN(length, usual + usual / USUAL_GROWTH);
}

// Waits that may have held some of the delay.
struct claim {
	const struct stack *stack; // What their delay goes under, or NULL.
	int64_t *time;
	int64_t weight, most;
};

struct claims {
	struct claim all[ENDED_WAITS + LENGTH_CLASSES];
	size_t count;
	int64_t weight;
};

static void add_claim(struct claims *claims, struct claim claim)
{
	claim.most = MIN(claim.most, *claim.time);
	if (claim.most <= 0 || !claim.weight)
		return;
	claims->all[claims->count++] = claim;
	claims->weight += claim.weight;
}

static void grant(struct account *account, int64_t *delay, const struct claim *claim,
		  int64_t amount)
{
	const struct stack *queued = stacks_queued(account->accounting->stacks, claim->stack);
	*claim->time -= amount;
	*delay -= amount;
	// Only of a long delay is it known which wait it ended.
	while (amount && backlog_sum(account->backlog, delay).amount) {
		struct piece placed = backlog_take(account->backlog, delay, amount);
		account_charge(account, queued, 0, placed.amount, placed.span);
		amount -= placed.amount;
	}
	account_spread(account, queued, amount, claim->time);
	if (!*claim->time)
		backlog_drop(account->backlog, claim->time);
}

static void settle(struct account *account, int64_t *delay, struct claims *claims)
{
	for (const struct claim *claim = claims->all; claim < claims->all + claims->count;
	     claim++) {
		int64_t amount =
			MIN(time_scale(*delay, claim->weight, claims->weight), claim->most);
		if (amount)
			grant(account, delay, claim, amount);
		claims->weight -= claim->weight;
	}
}

// A peek can hit such a wait only in its short start, and so says little of where the others were.
static void share_among_starved(struct account *account, int64_t *delay, struct ended_waits *ended,
				struct length_class *classes)
{
	struct claims claims = { 0 };
	for (struct ended_waits *waits = ended; waits < ended + ENDED_WAITS; waits++)
		add_claim(&claims, (struct claim){ NULL, &waits->time, waits->starved_time,
						   waits->starved_time });
	for (struct length_class *like = classes; like < classes + LENGTH_CLASSES; like++) {
		if (like->is_starved)
			add_claim(&claims,
				  (struct claim){ NULL, &like->owed, like->owed, like->owed });
	}
	settle(account, delay, &claims);
}

// A delay that is always the same is part of the usual length, and must not go to other waits.
static void limit_excess(struct ended_waits *ended, int64_t delay)
{
	int64_t wakes = 0;
	for (const struct ended_waits *waits = ended; waits < ended + ENDED_WAITS; waits++)
		wakes += waits->count;
	for (struct ended_waits *waits = ended; wakes && waits < ended + ENDED_WAITS; waits++) {
		int64_t most = MAX_EVEN_SHARES * time_scale(delay, waits->count, wakes);
		waits->usual_time = MAX(waits->usual_time, waits->time - most);
	}
}

// Each wake-up gets the same delay, as far as its waits have time for it.
static void share_evenly(struct account *account, int64_t *delay, struct ended_waits *ended,
			 struct length_class *classes, bool spares_usual)
{
	struct claims claims = { 0 };
	for (struct ended_waits *waits = ended; waits < ended + ENDED_WAITS; waits++)
		add_claim(&claims,
			  (struct claim){ waits->stack, &waits->time, waits->count,
					  waits->time - (spares_usual ? waits->usual_time : 0) });
	for (struct length_class *like = classes; like < classes + LENGTH_CLASSES; like++)
		add_claim(&claims, (struct claim){ NULL, &like->owed, like->count, like->owed });
	settle(account, delay, &claims);
}

// On a crowded machine, a few wake-ups have nearly all the delay. So it goes first to waits like
// those that were found runnable, then to what waits have beyond their usual length, and only then
// to the rest.
void wake_delay_share(struct account *account, int64_t *delay, struct ended_waits *ended,
		      struct length_class *classes)
{
	if (*delay) {
		share_among_starved(account, delay, ended, classes);
		limit_excess(ended, *delay);
	}
	for (int round = 0; round < 2 * ROUNDS && *delay; round++)
		share_evenly(account, delay, ended, classes, round < ROUNDS);
	backlog_drop(account->backlog, delay);
}
