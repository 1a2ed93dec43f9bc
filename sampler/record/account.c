#include "sampler/record/account.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define PATIENCE_PERIODS 32
#define MIN_PATIENCE (50 * MILLISECOND)

static bool can_join(const struct account *account, const struct charge *earlier,
		     const struct charge *later)
{
	return earlier->thread == later->thread && earlier->stack == later->stack &&
	       !earlier->weight.cpu == !later->weight.cpu &&
	       piece_can_join(&(struct piece){ NULL, earlier->weight.wall, earlier->span },
			      &(struct piece){ NULL, later->weight.wall, later->span },
			      account->accounting->period);
}

void account_charge(struct account *account, const struct stack *stack, int64_t cpu, int64_t other,
		    struct span span)
{
	struct accounting *accounting = account->accounting;
	struct weight weight = { cpu, accounting->cpu_only ? cpu : cpu + other };
	if (!weight.wall)
		return;
	struct charge charge = { account->thread, stack, weight, span };
	size_t *index = &account->last_charges[cpu != 0];
	struct charge *last =
		*index < arrlenu(accounting->charges) ? &accounting->charges[*index] : NULL;
	if (last && can_join(account, last, &charge)) {
		last->weight.cpu += weight.cpu;
		last->weight.wall += weight.wall;
		last->span = span_union(last->span, span);
	} else {
		*index = arrlenu(accounting->charges);
		arrput(accounting->charges, charge);
	}
}

void account_charge_wait(struct account *account, const struct stack *stack, int64_t time,
			 struct span span)
{
	account_charge(account, stack, 0, time, span);
	if (stack != account->accounting->wait_unsampled)
		account->accounting->blocked_total += time;
}

void account_owe(struct account *account, int64_t *debt, int64_t amount, struct span span)
{
	*debt += amount;
	backlog_add(&account->backlog, (struct piece){ debt, amount, span },
		    account->accounting->period);
}

static void charge_in_phase(struct account *account, const struct stack *stack, enum phase phase,
			    int64_t time, struct span span)
{
	if (phase == PHASE_BLOCKED)
		account_charge_wait(account, stack, time, span);
	else if (phase == PHASE_RUNNING)
		account_charge(account, stack, time, 0, span);
	else
		account_charge(account, stack, 0, time, span);
}

void account_pay(struct account *account, const struct stack *stack, enum phase phase,
		 int64_t *debt, int64_t keep)
{
	int64_t owed = *debt;
	int64_t amount = owed_take(debt, keep);
	if (!amount)
		return;
	// A ledger may change a counter by itself, so the pieces count only as proportions.
	int64_t wanted = time_scale(backlog_sum(account->backlog, debt).amount, amount, owed);
	while (wanted > 0) {
		struct piece piece = backlog_take(account->backlog, debt, wanted);
		int64_t part = time_scale(amount, piece.amount, wanted);
		charge_in_phase(account, stack, phase, part, piece.span);
		wanted -= piece.amount;
		amount -= part;
	}
	// Time without pieces is that of the phase that goes on.
	int64_t start = account->until - owed;
	charge_in_phase(account, stack, phase, amount, (struct span){ start, start + amount });
}

void account_spread(struct account *account, const struct stack *stack, int64_t other,
		    const int64_t *debt)
{
	int64_t rest = backlog_sum(account->backlog, debt).amount;
	vec_each(piece, account->backlog) {
		if (piece->debt != debt || !other)
			continue;
		int64_t part = time_scale(other, piece->amount, rest);
		account_charge(account, stack, 0, part, piece->span);
		rest -= piece->amount;
		other -= part;
	}
	account_charge(account, stack, 0, other, account_latest(account, other));
}

void account_release(struct account *account)
{
	arrfree(account->backlog);
}

int64_t accounting_patience(const struct accounting *accounting)
{
	return MAX(PATIENCE_PERIODS * accounting->period, MIN_PATIENCE);
}

void account_flush_cpu(struct account *account)
{
	const struct accounting *accounting = account->accounting;
	if (account->kernel_hidden)
		account_pay(account, accounting->kernel, PHASE_RUNNING, &account->cpu_owed,
			    JITTER_PERIODS * account->period);
	else
		account_pay(account, accounting->cpu_unsampled, PHASE_RUNNING, &account->cpu_owed,
			    account_patience(account));
}

int64_t owed_take(int64_t *owed, int64_t keep)
{
	int64_t amount = MAX(*owed - keep, 0);
	*owed -= amount;
	return amount;
}
