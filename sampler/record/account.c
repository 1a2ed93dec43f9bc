#include "sampler/record/account.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define PATIENCE_PERIODS 32
#define MIN_PATIENCE (50 * MILLISECOND)

void account_charge(struct account *account, const struct stack *stack, int64_t cpu, int64_t other)
{
	struct accounting *accounting = account->accounting;
	struct weight weight = { cpu, accounting->cpu_only ? cpu : cpu + other };
	if (!weight.wall)
		return;
	struct span span = { account->until - weight.wall, account->until };
	struct charge *last = arrlen(accounting->charges) ? &arrlast(accounting->charges) : NULL;
	if (last && last->thread == account->thread && last->stack == stack) {
		last->weight.cpu += weight.cpu;
		last->weight.wall += weight.wall;
		last->span = span_union(last->span, span);
	} else {
		arrput(accounting->charges,
		       ((struct charge){ account->thread, stack, weight, span }));
	}
}

void account_charge_wait(struct account *account, const struct stack *stack, int64_t time)
{
	account_charge(account, stack, 0, time);
	if (stack != account->accounting->wait_unsampled)
		account->accounting->blocked_total += time;
}

int64_t account_patience(const struct account *account)
{
	return MAX(PATIENCE_PERIODS * account->accounting->period, MIN_PATIENCE);
}

void account_flush_cpu(struct account *account)
{
	const struct accounting *accounting = account->accounting;
	if (account->kernel_hidden)
		account_charge(account, accounting->kernel,
			       owed_take(&account->cpu_owed, JITTER_PERIODS * account->period), 0);
	else
		account_charge(account, accounting->cpu_unsampled,
			       owed_take(&account->cpu_owed, account_patience(account)), 0);
}

int64_t owed_take(int64_t *owed, int64_t keep)
{
	int64_t amount = MAX(*owed - keep, 0);
	*owed -= amount;
	return amount;
}
