#include "sampler/record/stop_budget.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define MAX_SAVINGS (2 * MILLISECOND)
#define MAX_DEBT (40 * MILLISECOND) // At which stops cease. Before that they only grow rarer.
#define MIN_SOLVENT_RATE (1.0 / 32) // So that a few slow stops are soon forgotten.
#define SMOOTHING 8
#define USE_SMOOTHING 32.0
#define MAX_UNUSED (7.0 / 8)
#define FIRST_SPARED_TIME SECOND
#define MAX_SPARED_TIME (64 * SECOND)

bool stop_budget_grants(struct stop_budget *budget, int64_t now, int64_t period, int64_t share,
			double most)
{
	int64_t earned = budget->updated_at ? (now - budget->updated_at) / share : 0;
	budget->balance = MIN(budget->balance + earned, MAX_SAVINGS);
	budget->updated_at = now;
	double rate = (double)period / (double)MAX(share * budget->usual_pause, 1);
	rate /= 1 - MIN(budget->unused, MAX_UNUSED);
	rate *= MAX(1 + (double)budget->balance / (double)MAX_DEBT, 0);
	if (budget->balance == MAX_SAVINGS)
		rate = MAX(rate, MIN_SOLVENT_RATE);
	budget->rate = MIN(rate, most);
	budget->credit += budget->rate;
	if (budget->credit < 1)
		return false;
	budget->credit--;
	if (now < budget->spared_until)
		return false;
	budget->unused += (1 - budget->unused) / USE_SMOOTHING;
	return true;
}

void stop_budget_pay(struct stop_budget *budget, int64_t pause)
{
	// One slow stop is paid for, but says nothing of the next.
	int64_t typical = MIN(pause, budget->last_pause);
	budget->usual_pause +=
		(typical - budget->usual_pause) / (budget->usual_pause ? SMOOTHING : 1);
	budget->unused = MAX(budget->unused - 1 / USE_SMOOTHING, 0);
	budget->last_pause = pause;
	budget->balance -= pause;
}

void stop_budget_spare(struct stop_budget *budget, int64_t now)
{
	budget->spared_for = MIN(MAX(2 * budget->spared_for, FIRST_SPARED_TIME), MAX_SPARED_TIME);
	budget->spared_until = now + budget->spared_for;
}
